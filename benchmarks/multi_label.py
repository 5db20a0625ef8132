"""Micro and macro F1 on Reuters and Ohsumed with all their labels, and what training and evidence cost there."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import heedmap
from benchmarks import corpora
from heedmap.core.arrays import Mask
from heedmap.core.model.capabilities import OffersEvidence
from heedmap.core.model.task import indicators
from heedmap.core.stats.metrics import multi_label_f1s
from heedmap.core.text.document import Document

T = TypeVar("T")
_TEXTS_TIMED = 20


class Part(NamedTuple):
    texts: list[str]
    labels: list[list[str]]


def parts(folder: Path, name: str) -> tuple[Part, Part]:
    """Training and test. The files have a row for each label of a text, and those rows share the end of their id."""
    corpus, texts, labels = corpora.read(folder, name), {}, dict[tuple[str | None, int], list[str]]()
    for row, text, label, split in zip(corpus.ids, corpus.texts, corpus.labels, corpus.splits, strict=True):
        if label != "unknown":
            key = split, int(row.rpartition("/")[2])
            texts[key] = text
            labels.setdefault(key, []).append(str(label))
    keys = ([key for key in sorted(texts) if key[0] == split] for split in ("train", "test"))
    training, test = (Part([texts[key] for key in each], [labels[key] for key in each]) for each in keys)
    return training, test


def timed(work: Callable[..., T], *arguments: object, **options: object) -> tuple[T, float]:
    started = time.process_time()
    return work(*arguments, **options), time.process_time() - started


def scores(truth: Mask, predicted: Mask) -> str:
    return "micro F1 {}, macro F1 {}".format(*(each.as_percent() for each in multi_label_f1s(truth, predicted)))


def evidence_cost(model: heedmap.Classifier, test: Part) -> str:
    """On the texts with the most labels, which is the hardest case."""
    assert isinstance(model, OffersEvidence)
    rows, seconds = sorted(zip(*test, strict=True), key=lambda row: -len(row[1]))[:_TEXTS_TIMED], []
    for text, labels in rows:
        document, targets = Document(text), [model.task.target(model.class_index(label)) for label in labels]
        model.evidence(document, targets[0])
        seconds.append([timed(model.evidences, document, each)[1] for _ in range(5) for each in (targets, targets[:1])])
    every, one = np.reshape(seconds, (-1, 2)).sum(axis=0)
    return f"evidence for {np.mean([len(labels) for _, labels in rows]):.1f} labels: {every / one:.2f} times one's"


def main() -> None:
    parser = corpora.parser(__doc__)
    parser.add_argument("--corpora", nargs="+", default=["reuters", "ohsumed"])
    parser.add_argument("--families", nargs="+", default=["tfidf", "heed"])
    options = parser.parse_args()
    for name in options.corpora:
        training, test = parts(options.folder, name)
        classes = sorted({label for labels in training.labels for label in labels})
        truth = indicators(test.labels, classes)
        print(f"{name}: {len(training.texts):,} and {len(test.texts):,} texts, {len(classes)} labels")
        svms = OneVsRestClassifier(LinearSVC(class_weight="balanced"))
        pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True), svms)
        _, bare = timed(pipeline.fit, training.texts, indicators(training.labels, classes))
        print(f"  scikit-learn: {scores(truth, pipeline.predict(test.texts).astype(bool))}; {bare:.1f} s", flush=True)
        for family in options.families:
            checkpoint = options.cache / f"{name}-labels-{family}"  # a second run finds the network's epochs done
            model, seconds = timed(heedmap.train, family, *training, device="cpu", checkpoint=checkpoint)
            print(f"  {family}: {scores(truth, indicators(model.predict(test.texts), classes))}")
            print(f"    training: {seconds:.1f} s, {seconds / bare:.2f} times scikit-learn's")
            print(f"    {evidence_cost(model, test)}", flush=True)


if __name__ == "__main__":
    main()
