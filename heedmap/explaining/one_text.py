"""Explaining one text, checking the explanations, and asking what would change the label."""

from collections.abc import Iterable
from typing import Any

from heedmap.core.explain.explanation import Explanation
from heedmap.core.explain.flips import Flip, Unit, search_flip
from heedmap.core.explain.methods import explain_document
from heedmap.core.explain.verdict import Check, check_explanations
from heedmap.core.model.training_set import Label, as_list
from heedmap.core.system.progress import Progress, silent
from heedmap.core.text.document import Document
from heedmap.models.external.functions import as_predictor


def explain(
    model: Any,
    text: str,
    method: str = "lime",
    label: Label | None = None,
    seed: int = 0,
    *,
    against: Label | None = None,
    samples: int | None = None,
    seconds: float | None = None,
    class_names: Iterable[Label] | None = None,
    progress: Progress = silent,
) -> Explanation:
    """Why `model` gives `text` the class `label` (by default the predicted one), or that rather than `against`.

    `model` is a Heedmap model, a fitted scikit-learn pipeline, or a function from a list of texts to probabilities
    whose columns `class_names` names. `samples` sets the effort of both LIMEs; `seconds` lets `lime` choose it.
    """
    return explain_document(
        as_predictor(model, class_names),
        Document(text),
        method,
        label,
        seed,
        against=against,
        samples=samples,
        seconds=seconds,
        progress=progress,
    )


def check(
    model: Any, explanations: Iterable[Explanation], seed: int = 0, *, class_names: Iterable[Label] | None = None
) -> Check:
    """Should these explanations of one text be believed? Deletion tests against chance, and a verdict."""
    return check_explanations(as_predictor(model, class_names), as_list(explanations, "explanations"), seed)


def find_flip(
    model: Any, text: str, unit: Unit = "words", seed: int = 0, *, class_names: Iterable[Label] | None = None
) -> Flip | None:
    """A small set of `words` or `sentences` whose removal changes the label, or None if the search finds none."""
    return search_flip(as_predictor(model, class_names), Document(text), unit, seed)
