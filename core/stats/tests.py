"""Whether a difference is more than chance."""

from collections.abc import Sequence

import numpy as np

SIGNIFICANT = 0.05


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the texts that one model got right and the other wrong."""
    from scipy.stats import binomtest

    return float(binomtest(only_first, only_first + only_second).pvalue) if only_first or only_second else 1.0


def sign_test(ahead: int, behind: int) -> float:
    """The exact one-sided p-value."""
    from scipy.stats import binom

    return float(binom.sf(ahead - 1, ahead + behind, 0.5))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for making several comparisons at once, which scipy lacks."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()  # type: ignore[no-any-return]


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
