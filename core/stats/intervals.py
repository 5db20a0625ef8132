"""How sure a mean or a share is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Z_95 = 1.959964
_RESAMPLES, _VALUES_AT_ONCE = 2_000, 2_000_000


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:z.3f} ({self.low:z.3f} to {self.high:z.3f})"

    def as_percent(self) -> str:
        return f"{self.mean:.1%} ({self.low:.1%} to {self.high:.1%})"


def bootstrap(values: Sequence[float], seed: int) -> Estimate:
    """The percentile bootstrap of the mean."""
    from scipy import stats

    mean = float(np.mean(values))
    if len(values) == 1:  # scipy needs two
        return Estimate(mean, mean, mean)
    found = stats.bootstrap(
        (values,),
        np.mean,
        n_resamples=_RESAMPLES,
        batch=max(_VALUES_AT_ONCE // len(values), 1),
        method="percentile",
        rng=np.random.default_rng(seed),
    )
    return Estimate(mean, *map(float, found.confidence_interval))


def share_interval(hits: int, total: int) -> Estimate:
    """Wilson's interval, which stays honest at 0 and 1, where a bootstrap has no width."""
    from scipy.stats import binomtest

    return Estimate(hits / total, *map(float, binomtest(hits, total).proportion_ci(method="wilson")))


def paired_difference(only_first: int, only_second: int, total: int) -> Estimate:
    """The first's share less the second's, from the cases in which they differ (Agresti and Min, 2005)."""
    first, second, cases = only_first + 0.5, only_second + 0.5, total + 2
    middle, margin = (first - second) / cases, Z_95 * (first + second - (first - second) ** 2 / cases) ** 0.5 / cases
    mean = (only_first - only_second) / total
    return Estimate(mean, min(max(middle - margin, -1), mean), max(min(middle + margin, 1), mean))
