"""The half of Heed that counts: TF-IDF of words and word pairs, under SVMs with class odds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from heedmap.core.arrays import Floats, Ints, Tensors
from heedmap.models.hierarchical.settings import HeedSettings
from heedmap.models.shared.class_odds import OddsHead, odds_svm
from heedmap.models.shared.ngrams import Ngrams, Words
from heedmap.models.shared.vocabulary import Vocabulary, smoothed_idf

_PREFIX = "terms."


@dataclass(frozen=True)
class TermModel:
    ngrams: Ngrams
    idf: Floats  # times `pair_weight` for a pair
    head: OddsHead

    def __post_init__(self) -> None:
        if self.head.weights.shape != (len(self.ngrams), len(self.head.bias)) or self.idf.shape != (len(self.ngrams),):
            raise ValueError("its weights are for another vocabulary")

    @classmethod
    def fit(cls, texts: Sequence[Sequence[str]], targets: Ints, settings: HeedSettings, seed: int) -> "TermModel":
        from scipy.sparse import vstack

        frequencies = Counter(chain.from_iterable(map(set, texts)))
        # Were min_df to leave nothing, the network would have said so already, unless a length limit hides the word.
        least = min(settings.min_df, max(frequencies.values()))
        vocabulary = Vocabulary(sorted(term for term, count in frequencies.items() if count >= least))
        ngrams, holding = Ngrams.fit(vocabulary, texts, pairs=settings.pair_weight > 0, min_df=least)
        idf = smoothed_idf(np.concatenate([[frequencies[term] for term in vocabulary.terms], holding]), len(texts))
        idf[len(vocabulary) :] *= settings.pair_weight
        rows = vstack([_rows(ngrams, idf, words) for words in Words.in_groups(texts)], "csr")
        return cls(ngrams, idf, odds_svm(rows, targets, settings.c, seed))

    def times(self, factor: float) -> "TermModel":
        """Its weights are stored in half precision; rounding now makes a saved model equal to this one."""
        head = self.head.times(factor)
        return replace(self, head=replace(head, weights=head.weights.astype(np.float16)))

    def logits(self, groups: Iterable[Words]) -> Floats:
        return np.concatenate([self.head.logits(_rows(self.ngrams, self.idf, words)) for words in groups])

    def word_parts(self, words: Words, directions: Floats) -> Floats:
        """Each word's part in one text's `logits @ directions`."""
        row = _rows(self.ngrams, self.idf, words)
        return np.asarray(self.ngrams.shares(words) @ (self.head.parts(row.indices, row.data) @ directions))

    def state(self) -> tuple[list[str], Tensors]:
        tensors = {"idf": self.idf, **self.ngrams.tensors(), **self.head.tensors()}
        return self.ngrams.vocabulary.terms, {_PREFIX + name: array for name, array in tensors.items()}

    @classmethod
    def restore(cls, terms: list[str], tensors: Tensors) -> "TermModel":
        own = {name.removeprefix(_PREFIX): array for name, array in tensors.items() if name.startswith(_PREFIX)}
        return cls(Ngrams.restore(Vocabulary(terms), own), own["idf"], OddsHead.restore(own))


def _rows(ngrams: Ngrams, idf: Floats, words: Words) -> Any:
    rows = ngrams.counts(words)
    rows.data = (1 + np.log(rows.data)) * idf[rows.indices]
    return rows
