"""Tokens to numbers, and how rare each is."""

from collections import Counter
from collections.abc import Iterable
from itertools import repeat

import numpy as np

from heedmap.core.arrays import Floats, Ints
from heedmap.core.text.document import Document

UNKNOWN = -1


class Vocabulary:
    def __init__(self, terms: Iterable[str]) -> None:
        self.terms = list(terms)
        self._numbers = {term: number for number, term in enumerate(self.terms) if isinstance(term, str)}
        if len(self._numbers) != len(self.terms):
            raise ValueError("its vocabulary is not a list of different words")

    def __len__(self) -> int:
        return len(self.terms)

    def numbers(self, document: Document) -> Ints:
        """Each word's place in `terms`, or UNKNOWN."""
        found = map(self._numbers.get, document.tokens, repeat(UNKNOWN))
        return np.fromiter(found, np.int64, len(document.tokens))


def document_frequencies(documents: list[Document]) -> Counter[str]:
    frequencies: Counter[str] = Counter()
    for document in documents:
        frequencies.update(set(document.tokens))
    return frequencies


def inverse_frequencies(terms: list[str], frequencies: Counter[str], documents: int) -> Floats:
    """Smoothed IDF, as scikit-learn defines it."""
    holding = np.array([frequencies[term] for term in terms])
    return np.asarray(np.log((1 + documents) / (1 + holding)) + 1, np.float32)
