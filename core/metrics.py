"""Scores of predictions, and how sure a mean is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


def classification_scores(truth: Sequence[Any], predicted: Sequence[Any]) -> dict[str, float]:
    from sklearn.metrics import accuracy_score, f1_score

    return {
        "accuracy": float(accuracy_score(truth, predicted)),
        "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
    }


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:.3f} ({self.low:.3f} to {self.high:.3f})"


def bootstrap(values: Sequence[float], seed: int, resamples: int = 2_000) -> Estimate:
    """The percentile bootstrap of the mean."""
    random, array = np.random.default_rng(seed), np.asarray(values, float)
    means = [random.choice(array, len(array)).mean() for _ in range(resamples)]
    return Estimate(float(array.mean()), *np.percentile(means, [2.5, 97.5]).tolist())
