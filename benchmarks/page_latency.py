"""What a user waits for, measured in Chromium from the start of `heedmap serve`."""

import os
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Locator, Page

from benchmarks.scaling import sample_text
from heedmap import jobs
from tests.chromium import chromium, serving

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
        "verdict": page.locator('a[href="#believe"]'),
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


def crowd(browser: Browser, url: str, count: int = 10, words: int = 400) -> None:
    """Each browser explains a text of its own, and its clock starts when it sends it."""
    pages = [browser.new_page(viewport={"width": 1440, "height": 900}) for _ in range(count)]
    passages = sample_text(count * words).split()
    for number, page in enumerate(pages):
        page.goto(f"{url}/?source=Paste+text")
        text = " ".join([f"Marker{number}", *passages[number * words :][: words - 1]])
        page.get_by_role("textbox", name="Your document").fill(text)
    pending, waits = {}, {name: [] for name in milestones(pages[0], "")}
    for number, page in enumerate(pages):
        page.locator("textarea").press("Control+Enter")
        clicked = time.perf_counter()
        pending |= {(name, number): (each, clicked) for name, each in milestones(page, f"Marker{number}").items()}
    while pending:
        for (name, number), (locator, clicked) in list(pending.items()):
            if time.perf_counter() - clicked > 300:
                raise TimeoutError(locator)
            if locator.count():
                waits[name].append(time.perf_counter() - clicked)
                del pending[name, number]
        time.sleep(0.2)
    figures = (f"{name} median {median(each):.1f} s, slowest {max(each):.1f} s" for name, each in waits.items())
    print(f"{count} browsers, {words} words each: {'; '.join(figures)}")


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
                time.sleep(5)  # the work on the text before has ended
                paste(page, words)
            page.close()
            os.environ["HEEDMAP_HOME"] = home
            job = jobs.train("han", "sotu", vectors="random", epochs=1_000, patience=1_000)
            try:
                crowd(browser, url)
                print(f"The training job meanwhile: {job.refreshed().status}")
            finally:
                jobs.cancel(job.id)


if __name__ == "__main__":
    main()
