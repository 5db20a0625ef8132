"""Tokens to numbers, and how rare each is."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, count, repeat
from typing import Any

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
        return self.numbers_of(document.tokens)

    def numbers_of(self, tokens: list[str]) -> Ints:
        return np.fromiter(map(self._numbers.get, tokens, repeat(UNKNOWN)), np.int64, len(tokens))


def term_counts(documents: list[Document]) -> tuple[list[str], Any]:
    """The different tokens in order of first appearance, and sparse (documents, tokens) how often each occurs."""
    from scipy.sparse import csr_matrix

    places, ends = defaultdict[str, int](count().__next__), np.cumsum([0, *(len(each.tokens) for each in documents)])
    tokens = chain.from_iterable(each.tokens for each in documents)
    columns = np.fromiter(map(places.__getitem__, tokens), np.int32, ends[-1])
    counts = csr_matrix((np.ones(len(columns), np.int32), columns, ends), (len(documents), len(places))).tocsc()
    counts.sum_duplicates()  # by column, nothing needs sorting
    return list(places), counts


def document_frequencies(documents: list[Document]) -> Counter[str]:
    frequencies: Counter[str] = Counter()
    for document in documents:
        frequencies.update(set(document.tokens))
    return frequencies


def inverse_frequencies(terms: list[str], frequencies: Counter[str], documents: int) -> Floats:
    return smoothed_idf(np.array([frequencies[term] for term in terms]), documents)


def smoothed_idf(holding: Ints, documents: int) -> Floats:
    """As scikit-learn defines it."""
    return np.asarray(np.log((1 + documents) / (1 + holding)) + 1, np.float32)
