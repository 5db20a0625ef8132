"""Integrated gradients (Sundararajan, Taly and Yan, 2017) of the log-odds, from the model's blank word."""

from itertools import pairwise

import numpy as np

from heedmap.core.arrays import Floats
from heedmap.core.explain.explanation import Finding, Layer
from heedmap.core.explain.methods.request import Request
from heedmap.core.model.capabilities import OffersGradients
from heedmap.core.system.progress import Update

TOLERANCE = 0.05
_FIRST_STRETCHES = 8
_MOST_WORD_STEPS = 1_000_000  # steps x words, past which a long text is not refined further
_WORDS_AT_ONCE = 10_000

Stretch = tuple[float, float]


def explain(request: Request) -> Finding:
    """The weights should add up to the change in log-odds along the path. The shortfall is the completeness error.

    A network often changes its mind within a short stretch of the path, so only stretches that fall short are halved.
    """
    document, path = request.document, _Path(request)
    most_steps = min(request.model.most_gradient_steps, _MOST_WORD_STEPS // len(document.tokens))
    stretches = list(pairwise(np.linspace(0, 1, _FIRST_STRETCHES + 1).tolist()))
    path.visit(stretches)
    change = path.change((0, 1))
    scale = max(abs(change), 1)  # at least 1, or a change near 0 would make any rounding look huge
    while True:
        misses = {each: abs(path.integral(each).sum() - path.change(each)) for each in stretches}
        if sum(misses.values()) <= TOLERANCE * scale or len(path.rates) >= most_steps:
            break
        start, end = worst = max(misses, key=misses.__getitem__)
        halves = [(start, (start + end) / 2), ((start + end) / 2, end)]
        path.visit(halves)
        stretches.remove(worst)
        stretches += halves

    words = np.sum([path.integral(each) for each in stretches], axis=0)
    error = float(abs(words.sum() - change) / scale)
    notice = f"The gradients miss the change in log-odds by {error:.0%}, so read them as rough."
    return Finding(
        {"weight": Layer("Log-odds that the word adds to a blank text", True, words, document.sum_by_sentence(words))},
        {"steps": len(path.rates), "log_odds_change": change, "completeness_error": error},
        () if error <= TOLERANCE else (notice,),
    )


class _Path:
    """What the model says at the points visited so far, from the blank text (0) to the real one (1)."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.log_odds: dict[float, float] = {}
        self.rates: dict[float, Floats] = {}

    def visit(self, stretches: list[Stretch]) -> None:
        request = self.request
        assert isinstance(request.model, OffersGradients)
        wanted = sorted(
            {point for start, end in stretches for point in (start, (start + end) / 2, end)} - set(self.rates)
        )
        at_once = max(_WORDS_AT_ONCE // len(request.document.tokens), 1)
        for first in range(0, len(wanted), at_once):
            request.progress(Update("Integrating gradients", len(self.rates), len(self.rates) + len(wanted) - first))
            points = wanted[first : first + at_once]
            log_odds, rates = request.model.along_path(request.document, request.target, np.array(points))
            self.log_odds.update(zip(points, log_odds.tolist(), strict=True))
            self.rates.update(zip(points, rates, strict=True))

    def change(self, stretch: Stretch) -> float:
        return self.log_odds[stretch[1]] - self.log_odds[stretch[0]]

    def integral(self, stretch: Stretch) -> Floats:
        """Each word's part in a stretch, by Simpson's rule."""
        start, end = stretch
        return (end - start) / 6 * (self.rates[start] + 4 * self.rates[(start + end) / 2] + self.rates[end])
