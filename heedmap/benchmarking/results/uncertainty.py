"""How sure a score, and the difference of two, can be. Both the test texts and the seeds are a random draw."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heedmap.core.arrays import Floats, Mask
from heedmap.core.stats.intervals import Z_95, Estimate
from heedmap.core.stats.tests import mcnemar


class Difference(NamedTuple):
    accuracy: Estimate
    p_value: float


@dataclass(frozen=True)
class Answers:
    right: Floats  # (seeds, rows of the dataset): 1 or 0, and NaN where a row was not tested

    @property
    def tested(self) -> Mask:
        return np.asarray(~np.isnan(self.right).all(axis=0))

    def accuracy(self) -> Estimate:
        """Wilson's interval over the texts, widened by the standard error of the seeds' mean."""
        by_text = self._by_text(self.tested)
        mean, low, high = _wilson(float(by_text.mean()), len(by_text))
        seeds = Z_95 * self._seed_variance(self.tested) ** 0.5
        return Estimate(
            mean, max(mean - float(np.hypot(mean - low, seeds)), 0), min(mean + float(np.hypot(high - mean, seeds)), 1)
        )

    def minus(self, other: "Answers") -> Difference | None:
        """Text by text, on those that both were tested on. With one seed each, the test is McNemar's exact one."""
        from scipy.stats import norm

        shared = self.tested & other.tested
        if not shared.any():
            return None
        gaps = self._by_text(shared) - other._by_text(shared)
        # One text's worth is added, so that two models that always agree still get an interval.
        of_texts = (np.square(gaps).sum() + 1) / len(gaps) ** 2 - gaps.mean() ** 2 / len(gaps)
        error, gap = (
            float(of_texts + self._seed_variance(shared) + other._seed_variance(shared)) ** 0.5,
            float(gaps.mean()),
        )
        if len(self.right) == len(other.right) == 1:
            p_value = mcnemar(int((gaps > 0).sum()), int((gaps < 0).sum()))
        else:
            p_value = 2 * float(norm.sf(abs(gap) / error))
        return Difference(Estimate(gap, gap - Z_95 * error, gap + Z_95 * error), p_value)

    def _by_text(self, rows: Mask) -> Floats:
        return np.asarray(np.nanmean(self.right[:, rows], axis=0))

    def _seed_variance(self, rows: Mask) -> float:
        return _variance_of_mean([each.mean() for each in self.right[:, rows] if not np.isnan(each).any()])


def against_zero(values: Floats) -> tuple[Estimate, float]:
    """The mean of a (seeds, texts) table, and the p-value of its t-test."""
    from scipy.stats import t

    error = (_variance_of_mean(values.mean(axis=0).tolist()) + _variance_of_mean(values.mean(axis=1).tolist())) ** 0.5
    mean, freedom = float(values.mean()), values.shape[1] - 1
    half = float(t.ppf(0.975, freedom)) * error
    p_value = 2 * float(t.sf(abs(mean) / error, freedom)) if error else float(mean == 0)
    return Estimate(mean, mean - half, mean + half), p_value


def _wilson(share: float, texts: int) -> Estimate:
    """scipy's needs a whole number of hits, which the mean of several seeds is not."""
    middle = (share * texts + Z_95**2 / 2) / (texts + Z_95**2)
    half = Z_95 * (texts * share * (1 - share) + Z_95**2 / 4) ** 0.5 / (texts + Z_95**2)
    return Estimate(share, min(max(middle - half, 0), share), max(min(middle + half, 1), share))


def _variance_of_mean(values: list[float]) -> float:
    return float(np.var(values, ddof=1) / len(values)) if len(values) > 1 else 0.0
