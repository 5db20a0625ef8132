"""Zoom against LIME and shap, with DistilBERT SST-2 as a black box on long IMDB reviews."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import heedmap
from benchmarks import corpora
from benchmarks.lime_speed import shap_weights, share_of
from benchmarks.transformer_evidence import SST2
from heedmap.core.arrays import Floats
from heedmap.core.explain.faithfulness import deletion_test
from heedmap.core.model.target import Target
from heedmap.core.stats.intervals import bootstrap
from heedmap.core.system.storage import digest
from heedmap.core.text.document import Document

FEWEST_WORDS, MOST_WORDS = 501, 560
CALLS, SHAP_CALLS = 300, 500
Predict = Callable[[list[str]], Floats]


def long_reviews(folder: Path, split: str, documents: int) -> list[str]:
    imdb = corpora.read(folder, "imdb")
    rows = (row for row in np.random.default_rng(0).permutation(len(imdb)).tolist() if imdb.splits[row] == split)
    texts = (imdb.texts[row].replace("<br />", "\n") for row in rows if 2_400 < len(imdb.texts[row]) < 4_000)
    return [text for text in texts if FEWEST_WORDS <= len(Document(text).tokens) <= MOST_WORDS][:documents]


def ours(method: str, predict: Predict, document: Document, label: int) -> Floats:
    return heedmap.explain(predict, document.text, method, label, samples=CALLS, class_names=[0, 1]).layer.words


METHODS: dict[str, Callable[[Predict, Document, int], Floats]] = {
    "zoom": partial(ours, "zoom"),
    "lime": partial(ours, "lime"),
    "shap": partial(shap_weights, calls=SHAP_CALLS),
}


def measure(model: heedmap.Classifier, text: str, method: str) -> list[float]:
    """Comprehensiveness, calls and processor seconds."""
    document, calls = Document(text), []

    def predict(texts: list[str]) -> Floats:
        calls.extend(texts)
        return model.predict_proba(texts)

    label, started = int(model.predict_proba([text]).argmax()), time.process_time()
    weights = METHODS[method](predict, document, label)
    seconds = time.process_time() - started
    return [deletion_test(model, document, Target(label), weights).comprehensiveness, len(calls), seconds]


def main() -> None:
    parser = corpora.parser(__doc__)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--documents", type=int, default=20)
    parser.add_argument("--split", default="test", help="choose settings on train")
    options = parser.parse_args()
    model, texts = heedmap.load(SST2, device="cpu"), long_reviews(options.folder, options.split, options.documents)
    model.settings = replace(model.settings, precision="mixed")  # three times as quick, for every method alike

    def remembered(text: str, method: str) -> list[float]:
        """A rival takes minutes a text."""
        file = options.cache / "black-box" / f"{digest(method, text)}.json"
        if method == "zoom" or not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(measure(model, text, method)))
        return list(json.loads(file.read_text()))

    by_text = np.array([[remembered(text, method) for method in options.methods] for text in texts])
    found = dict(zip(options.methods, by_text.swapaxes(0, 1), strict=True))
    print(
        "| Method | Comprehensiveness | The first's as a share of it | Most calls | Median seconds |\n"
        + "|---" * 5
        + "|"
    )
    for method, rows in found.items():
        scores, calls, seconds = rows.T.tolist()
        share = share_of(found[options.methods[0]][:, 0].tolist(), scores)
        print(f"| {method} | {bootstrap(scores, 0)} | {share} | {max(calls):.0f} | {np.median(seconds):.1f} |")


if __name__ == "__main__":
    main()
