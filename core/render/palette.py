"""Colours and scale of every heatmap, on the page and in reports."""

from typing import NamedTuple

import numpy as np

from heedmap.core.explain.explanation import Layer

# Blue and orange stay apart under every common colour blindness. They are laid over the page's background at
# no more than STRONGEST opacity, which keeps the text's contrast above 4.5 in both light and dark themes.
FOR, AGAINST, UNSIGNED = (30, 125, 225), (215, 100, 0), (150, 95, 225)
STRONGEST = 0.75
SCALE = (
    "Colour is linear in the weight between the two values of each legend. It starts at the panel's upper quartile, "
    "or at half of full colour if that is less, and is full at its 99.5th percentile."
)


class Scale(NamedTuple):
    """The sizes of weight at which colour starts and is full."""

    start: float
    full: float

    @classmethod
    def of(cls, layer: Layer) -> "Scale":
        """One outlier cannot blank a long text, and weights that are nearly even still look so."""
        sizes = np.abs(layer.words if layer.marks is None else np.append(layer.words, layer.marks))
        if not sizes.any():
            return cls(0, 1)
        full = float(np.percentile(sizes[sizes > 0], 99.5, method="higher"))
        return cls(min(float(np.percentile(sizes, 75, method="lower")), full / 2), full)

    def strength(self, weight: float) -> float:
        return min(max((abs(weight) - self.start) / (self.full - self.start), 0), 1)


def colour(weight: float, full_at: float, signed: bool) -> str:
    red, green, blue = UNSIGNED if not signed else FOR if weight >= 0 else AGAINST
    return f"rgb({red} {green} {blue}/{STRONGEST * min(abs(weight) / full_at, 1):.2f})"
