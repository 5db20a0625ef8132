"""IMDB through the library, the commands and the dashboard, and `tfidf` against a bare scikit-learn pipeline."""

import csv
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import expect
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import heedmap
from benchmarks import corpora
from heedmap.core.text.words import word_pattern
from tests.support.chromium import choose_tfidf, chromium, go_to, serving


def timed(title: str, work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    print(f"{title}: {(seconds := time.perf_counter() - started):.1f} s", flush=True)
    return seconds


def write_csv(corpus: heedmap.Corpus, path: Path) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("text", "label", "split"), *zip(corpus.texts, corpus.labels, corpus.splits, strict=True)]
        )
    return path


def in_the_shell(corpus: heedmap.Corpus, folder: Path) -> None:
    """Each run has a workspace of its own, so that none finds another's cache."""
    test, model = corpus.test_part(), folder / "model"
    file = write_csv(test.select(np.random.default_rng(0).permutation(len(test))[:10_000].tolist()), folder / "new.csv")
    heedmap.train_on_corpus("tfidf", corpus).save(model)
    commands = {"evaluate": [], "predict": ["--out", folder / "labelled.csv"]}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for name in [*commands] * 3:
        (folder / "labelled.csv").unlink(missing_ok=True)
        with TemporaryDirectory() as home:
            line = [sys.executable, "-m", "heedmap", name, model, file, *commands[name]]
            run = partial(
                subprocess.run, line, env=os.environ | {"HEEDMAP_HOME": home}, capture_output=True, check=True
            )
            seconds[name].append(timed(f"heedmap {name}, 10,000 reviews", run))
    print(f"predict takes {np.median(seconds['predict']) / np.median(seconds['evaluate']):.2f} times as long")


def server_peak(home: Path) -> str:
    """Linux only."""
    for process in Path("/proc/self/task").glob("*/children"):
        for pid in process.read_text().split():
            if str(home).encode() in Path(f"/proc/{pid}/environ").read_bytes():
                kibibytes = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
                return f"{int(kibibytes) * 1024 / 1e9:.2f} GB"
    return "unknown"


def in_the_browser(file: Path, home: Path) -> None:
    expect.set_options(timeout=300_000)
    with serving(home) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 1000})

        def step(title: str, role: str, name: str, shows: str) -> None:
            press = partial(go_to, page, name) if role == "page" else page.get_by_role(role, name=name).first.click
            timed(title, lambda: (press(), expect(page.get_by_text(shows).first).to_be_visible()))

        page.goto(f"{url}/datasets")
        expect(page.get_by_text("one text a row")).to_be_visible()
        uploader, report = page.locator("input[type=file]"), page.get_by_text("Health report: 50,000")
        timed("Upload to health report", lambda: (uploader.set_input_files(file), expect(report).to_be_visible()))
        step("Save", "button", "Save dataset", "Train on it")
        print(f"Server's peak memory: {server_peak(home)}")
        step("Open Train", "button", "Train on it", "Start training")
        choose_tfidf(page, recommended="heed")
        step("Train tfidf as a job", "button", "Start training", "held-out texts:")
        step("First evaluation, as a job", "button", "Evaluate", "Mistakes: ")
        step("Another view", "radio", "Classes, confidence", "Does length matter?")
        step("Back to the mistakes", "radio", "Scores and mistakes", "Mistakes: ")
        step("Explain a mistake", "button", "Explain", "imdb-tfidf predicts")
        step("Back to Evaluate", "page", "Evaluate", "Mistakes: ")
        step("Open Datasets", "page", "Datasets", "Health report: 50,000")
        print(f"Server's peak memory: {server_peak(home)}")


def main() -> None:
    corpus = corpora.read(corpora.parser(__doc__).parse_args().folder, "imdb")
    tenth = corpus.select(np.random.default_rng(0).permutation(len(corpus))[: len(corpus) // 10].tolist())
    vectoriser = TfidfVectorizer(sublinear_tf=True, token_pattern=word_pattern("").pattern)
    svm = CalibratedClassifierCV(LinearSVC(class_weight="balanced"), method="temperature", cv=3, ensemble=False)
    training = corpus.training_part()
    bare = timed("scikit-learn", lambda: make_pipeline(vectoriser, svm).fit(training.texts, training.labels))
    with TemporaryDirectory() as folder:
        seconds = []
        for each in (tenth, corpus):
            file, part = write_csv(each, Path(folder, "imdb.csv")), each.training_part()
            seconds.append(
                [
                    timed(
                        f"Read and inspect {len(each):,}", lambda file=file: heedmap.inspect(heedmap.read_corpus(file))
                    ),
                    timed(f"Train on {len(part):,}", lambda part=part: heedmap.train("tfidf", part.texts, part.labels)),
                ]
            )
        print(f"tfidf takes {seconds[1][1] / bare:.2f} times as long as scikit-learn")
        print("Ten times the rows: reading {:.1f} times, training {:.1f} times".format(*np.divide(*seconds[::-1])))
        in_the_shell(corpus, Path(folder))
        in_the_browser(file, Path(folder))


if __name__ == "__main__":
    main()
