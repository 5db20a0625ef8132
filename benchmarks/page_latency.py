"""What a user waits for, measured in Chromium from the start of `heedmap serve`."""

import tempfile
import time
from pathlib import Path

from playwright.sync_api import Locator, Page

from benchmarks.scaling import sample_text
from tests.support.chromium import chromium, idle, serving

LONGEST_TASK = """() => {
    window.longestTask = 0;
    new PerformanceObserver(list => list.getEntries().forEach(task => {
        window.longestTask = Math.max(window.longestTask, task.duration);
    })).observe({type: "longtask"});
}"""


def wait_for(locator: Locator) -> None:
    """Playwright's own wait backs off to half a second, which would blur these figures."""
    deadline = time.monotonic() + 300
    while not locator.count():
        if time.monotonic() > deadline:
            raise TimeoutError(locator)
        time.sleep(0.05)


def milestones(page: Page, marker: str) -> dict[str, Locator]:
    return {
        "attention": page.locator(".word", has_text=marker).first,
        "LIME": page.locator('.head[data-panel$="/lime"] .legend'),
        "verdict": page.get_by_role("link", name="See the evidence"),
    }


def paste(page: Page, words: int) -> None:
    page.get_by_role("textbox", name="Your document").fill(f"Marker{words} {sample_text(words - 1)}")
    page.evaluate(LONGEST_TASK)
    started = time.perf_counter()
    page.get_by_role("button", name="Explain", exact=True).click()
    waits = {}
    for name, locator in milestones(page, f"Marker{words}").items():
        wait_for(locator)
        waits[name] = f"{name} {time.perf_counter() - started:.1f} s"
    print(f"{words:,} words: {', '.join(waits.values())}; longest browser pause {page.evaluate('longestTask'):.0f} ms")


def main() -> None:
    with chromium() as browser, tempfile.TemporaryDirectory() as home:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        started = time.perf_counter()
        with serving(Path(home)) as url:
            page.goto(url)
            wait_for(page.locator(".word").first)
            print(f"First heatmap: {time.perf_counter() - started:.1f} s after the command")
            page.get_by_role("radio", name="Paste text").click()
            for words in (1_000, 20_000):
                idle(page)
                paste(page, words)


if __name__ == "__main__":
    main()
