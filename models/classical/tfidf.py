"""Word counts and TF-IDF vectors, each under a calibrated linear SVM."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from heedmap.core.arrays import Floats, Ints
from heedmap.core.model.capabilities import OffersTermWeights, TermWeights
from heedmap.core.model.classifier import Cost
from heedmap.core.model.settings import setting
from heedmap.core.model.target import Target
from heedmap.core.system.progress import Progress
from heedmap.core.text.deletions import Deletions
from heedmap.core.text.document import Document
from heedmap.models.classical.terms import (
    PAPER,
    BagClassifier,
    SettingsT,
    StopWords,
    TermSettings,
    stop_words_setting,
    unit_rows,
)


@dataclass(frozen=True)
class BowSettings(TermSettings):
    unit_length: bool = setting(True, "Scale each text's counts to length 1, so that long texts do not outweigh.")

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": PAPER | {"unit_length": False}}


@dataclass(frozen=True)
class TfidfSettings(TermSettings):
    stop_words: StopWords = stop_words_setting("none")
    sublinear_tf: bool = setting(True, "Count a word that occurs n times as 1 + ln n.")

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": PAPER | {"sublinear_tf": False}}


def tfidf_values(counts: Ints, idf: Floats, sublinear: bool) -> Floats:
    return unit_rows((1 + np.log(counts) if sublinear else counts) * idf)


class SparseClassifier(BagClassifier[SettingsT], OffersTermWeights):
    """The row is the document vector."""

    entry: ClassVar[str]  # what an entry of the row is called

    @classmethod
    def cost(cls, settings: SettingsT, texts: int, words: int, device: str) -> Cost:
        return Cost(2 + words / 500_000, words / 1_200_000 + texts / 10_000)

    def term_weights(self, document: Document, target: Target) -> TermWeights:
        terms, values = self._row(document)
        contributions = values * (self._head.weights[terms] @ self._head.lead(target))
        return TermWeights(self._by_word(document, values), self._by_word(document, contributions), self.entry)

    def logits_after(self, document: Document, deletions: Deletions, progress: Progress) -> Floats:
        """Exact: what is left of the row is scaled to length 1 again."""
        terms, values = self._row_of_units(document, deletions.units)
        by_unit = np.column_stack([values**2, values[:, None] * self._head.weights[terms]])
        sums = deletions.picks @ (deletions.variants @ by_unit)
        lengths = np.sqrt(np.maximum(sums[:, :1], 1e-30)) if self._has_unit_length() else 1
        return np.asarray(sums[:, 1:] / lengths + self._head.bias)

    def logits(self, documents: list[Document]) -> Floats:
        # Row by row: scipy would convert the whole weight matrix for each call.
        logits = np.tile(self._head.bias.astype(float), (len(documents), 1))
        for row, (terms, values) in zip(logits, map(self._row, documents), strict=True):
            row += values @ self._head.weights[terms]
        return logits

    def _vectors(self, documents: list[Document]) -> Any:
        return self._matrix(documents)

    def _has_unit_length(self) -> bool:
        return True


class BowClassifier(SparseClassifier[BowSettings]):
    family = "bow"
    title = "BoW"
    summary = "Bag of words: plain word counts under a calibrated linear SVM. Trains in seconds, on the CPU."
    settings_type = BowSettings
    entry = "The word's count"

    def _values(self, terms: Ints, counts: Ints) -> Floats:
        return unit_rows(counts.astype(float)) if self.settings.unit_length else counts.astype(float)

    def _has_unit_length(self) -> bool:
        return self.settings.unit_length


class TfidfClassifier(SparseClassifier[TfidfSettings]):
    family = "tfidf"
    title = "TF-IDF"
    summary = "TF-IDF word weights under a calibrated linear SVM. Trains in seconds, on the CPU."
    settings_type = TfidfSettings
    entry = "Plain TF-IDF weight"

    def _values(self, terms: Ints, counts: Ints) -> Floats:
        return tfidf_values(counts, self._idf[terms], self.settings.sublinear_tf)
