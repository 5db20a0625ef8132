"""Colours and scale of every heatmap, on the page and in reports."""

import numpy as np

from heedmap.core.arrays import Floats

# Blue and orange stay apart under every common colour blindness. They are laid over the page's background at
# no more than STRONGEST opacity, which keeps the text's contrast above 4.5 in both light and dark themes.
FOR, AGAINST, UNSIGNED = (30, 125, 225), (215, 100, 0), (150, 95, 225)
STRONGEST = 0.75


def full_colour_at(weights: Floats) -> float:
    """The size that gets the strongest colour: the 99.5th percentile, so that one outlier cannot blank a long text."""
    sizes = np.abs(weights[weights != 0])
    return float(np.percentile(sizes, 99.5, method="higher")) if len(sizes) else 1.0


def colour(weight: float, full_at: float, signed: bool) -> str:
    red, green, blue = UNSIGNED if not signed else FOR if weight >= 0 else AGAINST
    return f"rgb({red} {green} {blue}/{STRONGEST * min(abs(weight) / full_at, 1):.2f})"
