"""What every method returns: weights on the words and sentences of one unchanged text."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from heedmap.core.arrays import Floats
from heedmap.core.errors import unknown_name
from heedmap.core.model.reading import Reading
from heedmap.core.model.training_set import Label
from heedmap.core.text.document import Document, Span


@dataclass(frozen=True)
class WeightedSpan(Span):
    weight: float
    within_sentence: float | None = None  # for attention: the word's share of its own sentence


@dataclass(frozen=True)
class Layer:
    """One set of weights. Signed ones are positive where they speak for the class."""

    meaning: str
    signed: bool
    words: Floats
    sentences: Floats
    within_sentence: Floats | None = None


@dataclass(frozen=True)
class Finding:
    """An explainer's own part of an explanation."""

    layers: Mapping[str, Layer]  # the first is shown unless another is asked for
    diagnostics: Mapping[str, float] = field(default_factory=dict)  # the method's account of its own error
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Weights on one unchanged text. Spans are half-open character offsets, with `start`, `end`, `text` and `weight`.

    Attributes:
        label: The class explained.
        probabilities: The model's, by class.
        words: Every word in order, so that any two explanations of a text line up.
        sentences: The same for sentences.
        diagnostics: The method's account of its own error.
        notices: What its reader must be told.

    Example:
        explanation = heedmap.explain(model, text, "tfidf")
        print(explanation.top_sentences(1), explanation.to_json()[:50])
    """

    document: Document
    model: str
    method: str
    title: str  # of the method, for people
    label: Label  # the class explained
    against: Label | None  # the class that it is compared with; None is all the others
    probabilities: Mapping[Label, float]
    reading: Reading
    finding: Finding
    layer_name: str

    def __repr__(self) -> str:
        return f"<Explanation of {self.label!r} by {self.method} on {self.model}: {len(self.layer.words):,} words>"

    @property
    def text(self) -> str:
        return self.document.text

    @property
    def predicted(self) -> Label:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def layers(self) -> list[str]:
        """The sets of weights on offer, such as HWAN's `fused`, `attention` and `feature`."""
        return list(self.finding.layers)

    @property
    def layer(self) -> Layer:
        return self.finding.layers[self.layer_name]

    def with_layer(self, name: str) -> "Explanation":
        """The same explanation, with `words` and `sentences` taken from another of `layers`."""
        if name not in self.finding.layers:
            raise unknown_name("layer", name, self.layers)
        return replace(self, layer_name=name)

    @property
    def signed(self) -> bool:
        return self.layer.signed

    @property
    def diagnostics(self) -> Mapping[str, float]:
        return self.finding.diagnostics

    @property
    def notices(self) -> list[str]:
        return [*self.reading.notices(), *self.finding.notices]

    @cached_property
    def words(self) -> list[WeightedSpan]:
        """Every word in order, so that any two explanations of a text line up. Unread words weigh 0."""
        return list(map(self._word, range(len(self.layer.words))))

    @cached_property
    def sentences(self) -> list[WeightedSpan]:
        spans = zip(self.document.sentence_spans.tolist(), self.layer.sentences.tolist(), strict=True)
        return [WeightedSpan(start, end, self.text[start:end], weight) for (start, end), weight in spans]

    @property
    def unread(self) -> list[Span]:
        """The stretches of text that the model never read."""
        return self.document.runs(self.reading.unread)

    @property
    def unknown(self) -> list[Span]:
        """The words that the model did not meet in training."""
        return [
            self.document.span(start, end) for start, end in self.document.word_spans[self.reading.unknown].tolist()
        ]

    def top_words(self, count: int = 10) -> list[WeightedSpan]:
        """The heaviest distinct words, of either sign, each at its heaviest occurrence."""
        return list(map(self._word, top_word_places(self.document, self.layer, count)))

    def top_terms(self, count: int = 10) -> list[WeightedSpan]:
        """The same, but each weighs what all its occurrences add up to, so that a frequent word can lead."""
        terms = top_term_totals(self.document, self.layer, count)
        return [replace(self._word(place), weight=total, within_sentence=None) for place, total in terms]

    def top_sentences(self, count: int = 3) -> list[WeightedSpan]:
        return [self.sentences[place] for place in heaviest_first(self.layer.sentences)[:count]]

    def to_dict(self) -> dict[str, Any]:
        from heedmap.core.render.exports import as_dict

        return as_dict(self)

    def to_json(self) -> str:
        from heedmap.core.render.exports import as_json

        return as_json([self])

    def to_csv(self) -> str:
        from heedmap.core.render.exports import as_csv

        return as_csv([self])

    def to_html(self) -> str:
        """A whole page that needs no network and runs no script."""
        from heedmap.core.render.report import report_page

        return report_page([self])

    def _repr_html_(self) -> str:
        from heedmap.core.render.report import report_fragment

        return report_fragment([self])

    def _word(self, place: int) -> WeightedSpan:
        start, end = self.document.word_spans[place].tolist()
        within = None if self.layer.within_sentence is None else float(self.layer.within_sentence[place])
        return WeightedSpan(start, end, self.text[start:end], float(self.layer.words[place]), within)


def heaviest_first(weights: Floats) -> list[int]:
    """The places of the weights that are not 0."""
    return np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)].tolist()  # type: ignore[no-any-return]


def top_word_places(document: Document, layer: Layer, count: int) -> list[int]:
    heaviest: dict[str, int] = {}
    for place in heaviest_first(layer.words):
        if len(heaviest) == count:
            break
        heaviest.setdefault(document.tokens[place], place)
    return list(heaviest.values())


def top_term_totals(document: Document, layer: Layer, count: int) -> list[tuple[int, float]]:
    """For each of the heaviest tokens, the place of its heaviest occurrence and the sum over all of them."""
    totals = np.bincount(document.term_of_word, layer.words).astype(float)
    return [
        (int(np.where(document.term_of_word == term, np.abs(layer.words), -1).argmax()), float(totals[term]))
        for term in heaviest_first(totals)[:count]
    ]
