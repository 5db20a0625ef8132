"""How faithful and how quick each method is on three corpora, and how plausible where people marked their reasons."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import heedmap
from benchmarks import corpora
from heedmap.core.explain.methods import usual_methods
from heedmap.core.stats.intervals import bootstrap

CORPORA = ["bbc", "ohsumed_single", "movie_rationales"]
FAMILIES = ["han", "hwan", "tfidf"]
COLUMNS = [
    "Corpus",
    "Model (accuracy)",
    "Method",
    "Comprehensiveness",
    "Lead of evidence",
    "Seconds",
    "Sufficiency",
    "Plausibility",
]
TIMED_TEXTS = 5


def held_out(folder: Path, name: str) -> heedmap.Corpus:
    """The corpus's own split, or its first fold. The reviews' own test part has no rationales, so it is dropped."""
    corpus = corpora.read(folder, name)
    if not corpus.training_part():
        corpus = replace(corpus, splits=[None] * len(corpus))
    return next(corpora.splits(corpus.training_part() if any(corpus.rationales) else corpus))


def processor_seconds(model: heedmap.Classifier, texts: list[str], method: str) -> float:
    """The median for one text. Unlike the clock's time, it holds on a busy machine."""
    seconds = []
    for text in texts:
        started = time.process_time()
        heedmap.explain(model, text, method)
        seconds.append(time.process_time() - started)
    return float(np.median(seconds))


def print_rows(model: heedmap.Classifier, corpus: heedmap.Corpus, methods: list[str], documents: int) -> None:
    study = heedmap.faithfulness(model, corpus, methods, documents)
    gains = {row.method: np.array(row.gains) for row in study.faithfulness}
    timed = corpus.test_part().texts[:TIMED_TEXTS]
    for row in study.faithfulness:
        has_lead = "evidence" in gains and row.method != "evidence"
        cells = [
            corpus.name,
            f"{model.family} ({model.card.scores['test_accuracy']:.1%})",
            row.method,
            row.comprehensiveness,
            bootstrap((gains["evidence"] - gains[row.method]).tolist(), 0) if has_lead else "",
            f"{processor_seconds(model, timed, row.method):.3f}" if row.method in methods else "",
            row.sufficiency,
            study.plausibility.get(row.method, ""),
        ]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    parser = corpora.parser(__doc__)
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--families", nargs="+", default=FAMILIES)
    parser.add_argument("--methods", nargs="+", help="by default, all that a family usually offers")
    parser.add_argument("--documents", type=int, default=50)
    options = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n" + "|---" * len(COLUMNS) + "|")
    for name in options.corpora:
        corpus = held_out(options.folder, name)
        for family in options.families:
            model = corpora.trained(family, corpus, options.cache)
            methods = [each for each in usual_methods(type(model)) if not options.methods or each in options.methods]
            print_rows(model, corpus, methods, options.documents)


if __name__ == "__main__":
    main()
