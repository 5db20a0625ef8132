"""Integrated gradients (Sundararajan, Taly and Yan, 2017) of the log-odds, from the model's blank word."""

import numpy as np

from heedmap.core.capabilities import OffersGradients
from heedmap.core.explainers.request import Request
from heedmap.core.explanation import Finding, Layer
from heedmap.core.progress import Update

STEPS = (16, 48, 144)  # tried in turn until the error is tolerable
TOLERANCE = 0.05
_WORDS_AT_ONCE = 10_000
_MOST_WORD_STEPS = 1_000_000  # a long text is not tried again with more steps than this allows


def explain(request: Request) -> Finding:
    """The weights should add up to the change in log-odds along the path. The shortfall is the completeness error."""
    assert isinstance(request.model, OffersGradients)
    model, document = request.model, request.document
    at_once = max(_WORDS_AT_ONCE // len(document.tokens), 1)
    for steps in [STEPS[0], *(more for more in STEPS[1:] if more * len(document.tokens) <= _MOST_WORD_STEPS)]:
        nodes, widths = np.polynomial.legendre.leggauss(steps)
        # The two ends ride along with no width: only their log-odds are wanted.
        points, widths = np.r_[0, (nodes + 1) / 2, 1], np.r_[0, widths / 2, 0]
        words, log_odds = np.zeros(len(document.tokens)), []
        for start in range(0, len(points), at_once):
            request.progress(Update("Integrating gradients", start, len(points)))
            values, rates = model.along_path(document, request.target, points[start : start + at_once])
            words += widths[start : start + at_once] @ rates
            log_odds += values.tolist()
        change = log_odds[-1] - log_odds[0]
        # Relative to at least 1, or a change near 0 would make any rounding look huge.
        error = abs(words.sum() - change) / max(abs(change), 1)
        if error <= TOLERANCE:
            break
    notice = f"The gradients miss the change in log-odds by {error:.0%}, so read them as rough."
    return Finding(
        {"weight": Layer("Log-odds that the word adds to a blank text", True, words, document.sum_by_sentence(words))},
        {"steps": steps, "log_odds_change": change, "completeness_error": float(error)},
        () if error <= TOLERANCE else (notice,),
    )
