"""Scores of predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from heedmap.core.arrays import Ints
from heedmap.core.stats.intervals import Estimate


def classification_scores(truth: Sequence[Any], predicted: Sequence[Any]) -> dict[str, float]:
    from sklearn.metrics import accuracy_score, f1_score

    return {
        "accuracy": float(accuracy_score(truth, predicted)),
        "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
    }


def macro_f1(confusion: Ints, seed: int = 0, resamples: int = 1_000) -> Estimate:
    """Over the classes that occur or are predicted. Resampling the matrix's cells equals resampling the texts."""
    truths, answers = np.nonzero(confusion)
    counts = confusion[truths, answers]

    def score(cells: Ints) -> float:
        either = np.bincount(truths, cells, len(confusion)) + np.bincount(answers, cells, len(confusion))
        hits = np.bincount(truths, cells * (truths == answers), len(confusion))
        return float(np.mean(2 * hits[either > 0] / either[either > 0]))

    random = np.random.default_rng(seed)
    drawn = [score(random.multinomial(counts.sum(), counts / counts.sum())) for _ in range(resamples)]
    return Estimate(score(counts), *np.percentile(drawn, [2.5, 97.5]).tolist())
