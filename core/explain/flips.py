"""A small deletion that changes the label, checked on the real model."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from heedmap.core.arrays import Floats, Ints, Mask
from heedmap.core.errors import unknown_name
from heedmap.core.explain.methods import explain_document, require_words
from heedmap.core.model.predictor import Predictor
from heedmap.core.model.training_set import Label
from heedmap.core.system.progress import Progress, Update, silent
from heedmap.core.text.document import Document, Span

Unit = Literal["words", "sentences"]
MOST_REMOVED = 0.5  # of the units; more would not be a small change
_RIVALS = 2
_LADDER_STEP = 1.3
_PRUNING_WORDS = 300_000  # read in all while putting units back, which bounds the time on a long text


@dataclass(frozen=True)
class Flip:
    """A deletion that changes the label.

    Attributes:
        removed: The words or sentences, in order.
        before: The label with them.
        after: The label without them.
        text: What is left.

    Example:
        if flip := heedmap.find_flip(model, text, "sentences"):
            print(flip.before, flip.after)
    """

    before: Label
    after: Label
    probabilities: dict[Label, float]  # the model's, for `text`
    text: str  # what is left
    removed: list[Span]  # words or sentences, in order
    removed_words: Mask  # one flag a word of the original text

    def to_dict(self) -> dict[str, Any]:
        return {
            "before": self.before,
            "after": self.after,
            "probabilities": {str(label): value for label, value in self.probabilities.items()},
            "removed": [vars(span) for span in self.removed],
            "text": self.text,
        }


def search_flip(
    model: Predictor, document: Document, unit: Unit = "words", seed: int = 0, progress: Progress = silent
) -> Flip | None:
    """Ranks the units with LIME against each near rival, deletes until the label flips, then puts back what it can.

    The set is small, not proven smallest; None means that this search found none, not that none exists.
    """
    if unit not in ("words", "sentences"):
        raise unknown_name("unit", unit, ["words", "sentences"])
    classes = model.classes_.tolist()
    predicted, *rivals = np.argsort(-model.probabilities([require_words(document)])[0], kind="stable").tolist()
    unit_of_word = np.arange(len(document.tokens)) if unit == "words" else document.sentence_of_word
    search = _Search(model, document, unit_of_word, predicted, progress)
    found = []
    for rival in rivals[:_RIVALS]:
        lime = explain_document(
            model, document, "lime", classes[predicted], seed, against=classes[rival], progress=progress
        )
        if chosen := search.shortest_prefix(np.bincount(unit_of_word, lime.layer.words).astype(float)):
            found.append(chosen)
    if not found:
        return None
    chosen = sorted(search.pruned(min(found, key=len)))
    removed = np.isin(unit_of_word, chosen)
    text = document.without(removed)
    probabilities = model.probabilities([Document(text)])[0]
    spans = document.word_spans if unit == "words" else document.sentence_spans
    return Flip(
        classes[predicted],
        classes[probabilities.argmax()],
        dict(zip(classes, probabilities.tolist(), strict=True)),
        text,
        [document.span(start, end) for start, end in spans[chosen].tolist()],
        removed,
    )


@dataclass(frozen=True)
class _Search:
    model: Predictor
    document: Document
    unit_of_word: Ints
    predicted: int
    progress: Progress

    def flips(self, removed: list[int]) -> bool:
        remaining = Document(self.document.without(np.isin(self.unit_of_word, removed)))
        return bool(self.model.logits([remaining])[0].argmax() != self.predicted)

    def shortest_prefix(self, weights: Floats) -> list[int]:
        """Of the units that speak for the class, strongest first; empty if no prefix flips."""
        order: list[int] = np.argsort(-weights, kind="stable")[
            : min(np.sum(weights > 0), int(MOST_REMOVED * len(weights)))
        ].tolist()
        too_few = 0
        while too_few < len(order):
            self.progress(Update("Trying deletions", too_few, len(order)))
            enough = min(int(too_few * _LADDER_STEP) + 1, len(order))
            if self.flips(order[:enough]):
                while enough - too_few > 1:
                    middle = (too_few + enough) // 2
                    too_few, enough = (too_few, middle) if self.flips(order[:middle]) else (middle, enough)
                return order[:enough]
            too_few = enough
        return []

    def pruned(self, removed: list[int]) -> list[int]:
        candidates = removed[::-1][: _PRUNING_WORDS // len(self.unit_of_word)]
        for done, unit in enumerate(candidates):
            self.progress(Update("Putting back what is not needed", done, len(candidates)))
            fewer = [each for each in removed if each != unit]
            if self.flips(fewer):
                removed = fewer
        return removed
