"""The evidence of a model whose logits are a bias plus a part for each word."""

from collections.abc import Callable

from heedmap.core.arrays import Floats
from heedmap.core.model.capabilities import WordEvidence
from heedmap.core.model.target import Target


def exact_evidence(target: Target, logits: Floats, bias: Floats, along: Callable[[Floats], Floats]) -> WordEvidence:
    """`logits` are one text's, (1, classes). `along(direction)` gives each word's part in `logits @ direction`.

    Against several rivals the log-odds are not linear in the logits. Each rival then counts by its probability among
    them, and the constant takes what is left, which is minus the entropy of those probabilities.
    """
    direction = target.slope(logits)[0]
    left = target.log_odds(logits)[0] - logits[0] @ direction
    return WordEvidence(along(direction), float(bias @ direction + left))
