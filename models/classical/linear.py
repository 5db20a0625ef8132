"""What the models share whose logits are a sum over a text's terms."""

from abc import abstractmethod
from functools import partial
from typing import ClassVar

import numpy as np

from heedmap.core.arrays import Floats, Ints
from heedmap.core.model.capabilities import OffersEvidence, OffersTermWeights, TermWeights, WordEvidence
from heedmap.core.model.target import Target
from heedmap.core.text.document import Document
from heedmap.models.classical.terms import BagClassifier, SettingsT
from heedmap.models.shared.exact_evidence import exact_evidence


class LinearClassifier(BagClassifier[SettingsT], OffersTermWeights, OffersEvidence):
    entry: ClassVar[str]  # what an entry of the row is called

    def evidence(self, document: Document, target: Target) -> WordEvidence:
        return exact_evidence(target, self.logits([document]), self._head.bias, partial(self._word_parts, document))

    def term_weights(self, document: Document, target: Target) -> TermWeights:
        parts, term = self._word_parts(document, self._head.lead(target)), document.term_of_word
        totals = np.bincount(term, parts).astype(float)
        return TermWeights(self._by_word(document, self._row(document)[1]), totals[term], self.entry)

    def _word_parts(self, document: Document, direction: Floats) -> Floats:
        """A term's part is shared equally among its occurrences."""
        return self._by_word(document, self._parts(*self._row(document), direction)) / document.term_counts

    @abstractmethod
    def _parts(self, terms: Ints, values: Floats, direction: Floats) -> Floats:
        """Each entry's part in the row's `logits @ direction`."""
