"""Scores of predictions, and how sure a mean is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from heedmap.core.arrays import Ints

Z_95 = 1.959964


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
        return f"{self.mean:z.3f} ({self.low:z.3f} to {self.high:z.3f})"

    def as_percent(self) -> str:
        return f"{self.mean:.1%} ({self.low:.1%} to {self.high:.1%})"


def bootstrap(values: Sequence[float], seed: int, resamples: int = 2_000) -> Estimate:
    """The percentile bootstrap of the mean."""
    random, array = np.random.default_rng(seed), np.asarray(values, float)
    means = [random.choice(array, len(array)).mean() for _ in range(resamples)]
    return Estimate(float(array.mean()), *np.percentile(means, [2.5, 97.5]).tolist())


def share_interval(hits: float, total: int) -> Estimate:
    """Wilson's interval, which stays honest at 0 and 1, where a bootstrap has no width."""
    z, share = Z_95, hits / total
    middle = (hits + z**2 / 2) / (total + z**2)
    half = z * (total * share * (1 - share) + z**2 / 4) ** 0.5 / (total + z**2)
    return Estimate(share, min(max(middle - half, 0), share), max(min(middle + half, 1), share))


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


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the texts that one model got right and the other wrong."""
    from scipy.special import bdtr

    return min(2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)), 1.0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for making several comparisons at once."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()  # type: ignore[no-any-return]


def plain(value: Any) -> Any:
    """Results as JSON can hold them: an estimate keeps the names of its three numbers."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return list(map(plain, value)) if isinstance(value, list) else value
