"""TF-IDF vectors under a calibrated linear SVM."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from heedmap.core.arrays import Floats, Ints, Tensors
from heedmap.core.capabilities import OffersFastPerturbation, OffersTermWeights, TermWeights
from heedmap.core.classifier import Classifier, Cost
from heedmap.core.deletions import Deletions, Units
from heedmap.core.document import Document
from heedmap.core.errors import HeedmapError
from heedmap.core.progress import Progress, Update
from heedmap.core.reading import Reading
from heedmap.core.settings import Settings, setting
from heedmap.core.target import Target
from heedmap.core.training_set import TrainingSet
from heedmap.models.linear_head import LinearHead, fit_head
from heedmap.models.vocabulary import UNKNOWN, Vocabulary, document_frequencies, inverse_frequencies

_ALL = slice(None)


@dataclass(frozen=True)
class TfidfSettings(Settings):
    sublinear_tf: bool = setting(True, "Count a word that occurs n times as 1 + ln n.")
    stop_words: Literal["none", "english"] = setting("none", "Common words to ignore.", basic=True)
    min_df: int = setting(1, "Leave out words found in fewer training texts than this.", least=1)
    max_df: float = setting(1.0, "Ignore words found in more than this share of the texts.", least=0, most=1)
    c: float = setting(1.0, "The SVM's C: higher fits the training texts more closely.", least=1e-6, most=1e6)

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {"sublinear_tf": False, "stop_words": "english", "max_df": 0.95}
    }


class TfidfClassifier(Classifier[TfidfSettings], OffersTermWeights, OffersFastPerturbation):
    family = "tfidf"
    title = "TF-IDF"
    summary = "TF-IDF word weights under a calibrated linear SVM. Trains in seconds, on the CPU."
    settings_type = TfidfSettings

    @classmethod
    def cost(cls, settings: TfidfSettings, texts: int, words: int, device: str) -> Cost:
        return Cost(2 + words / 500_000, words / 1_200_000 + texts / 10_000)

    def reading(self, document: Document) -> Reading:
        ignored = np.array([token in self._ignored for token in document.tokens], bool)
        unknown = (self._vocabulary.numbers(document) == UNKNOWN) & ~ignored
        return Reading(ignored, unknown, "it ignores very common words")

    def term_weights(self, document: Document, target: Target) -> TermWeights:
        values, pulls = self._by_word(document)
        # Softmax ignores what all classes share, so only the excess over the rivals moves a probability.
        return TermWeights(values, values * (pulls @ target.slope(np.zeros((1, pulls.shape[1])))[0]))

    def units(self, document: Document) -> Units:
        return Units.terms(document, self._vocabulary.numbers(document) != UNKNOWN)

    def logits_after(self, document: Document, deletions: Deletions, progress: Progress) -> Floats:
        """Exact: deleting a term takes its entry out of the row, which is then scaled to length 1 again."""
        units, a_word_of_each = np.unique(deletions.units.of_word, return_index=True)
        values, pulls = self._by_word(document, a_word_of_each[units >= 0])
        sums = deletions.picks @ (deletions.variants @ np.column_stack([values**2, values[:, None] * pulls]))
        return np.asarray(sums[:, 1:] / np.sqrt(np.maximum(sums[:, :1], 1e-30)) + self._head.bias)

    def _by_word(self, document: Document, words: Ints | slice = _ALL) -> tuple[Floats, Floats]:
        """For each word, its term's entry in the document vector (0 if unknown) and the term's row of SVM weights."""
        numbers = self._vocabulary.numbers(document)[words]
        terms, entries = self._row(document)
        values = np.zeros(len(numbers))
        values[numbers != UNKNOWN] = entries[np.searchsorted(terms, numbers[numbers != UNKNOWN])]
        return values, self._head.weights[numbers]

    def _fit(self, data: TrainingSet, progress: Progress) -> None:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        progress(Update("Counting words"))
        settings, documents = self.settings, len(data.documents)
        frequencies = document_frequencies(data.documents)
        self._ignored = {term for term, count in frequencies.items() if count > settings.max_df * documents}
        if settings.stop_words == "english":
            self._ignored |= ENGLISH_STOP_WORDS
        terms = sorted({term for term, count in frequencies.items() if count >= settings.min_df} - self._ignored)
        if not terms:
            raise HeedmapError("The settings min_df, max_df and stop_words leave no word to learn from. Loosen them.")
        self._vocabulary = Vocabulary(terms)
        self._idf = inverse_frequencies(terms, frequencies, documents)
        vectors = self._vectors(data.documents)
        self._head = fit_head(vectors, data, c=settings.c, seed=self.seed, card=self.card, progress=progress)

    def _row(self, document: Document) -> tuple[Ints, Floats]:
        """The document's known terms, ascending, and their entries in its unit vector."""
        numbers = self._vocabulary.numbers(document)
        terms, counts = np.unique(numbers[numbers != UNKNOWN], return_counts=True)
        values = (1 + np.log(counts) if self.settings.sublinear_tf else counts) * self._idf[terms]
        return terms, values / np.sqrt(np.square(values).sum())

    def _vectors(self, documents: list[Document]) -> Any:
        from scipy.sparse import csr_matrix

        rows = [(np.zeros(0, np.int64), np.zeros(0)), *map(self._row, documents)]
        terms, values = (np.concatenate(part) for part in zip(*rows, strict=True))
        row_ends = np.cumsum([len(row) for row, _ in rows])
        return csr_matrix((values, terms, row_ends), shape=(len(documents), len(self._vocabulary)))

    def logits(self, documents: list[Document]) -> Floats:
        # Row by row: scipy would convert the whole weight matrix for each call.
        logits = np.tile(self._head.bias.astype(float), (len(documents), 1))
        for row, (terms, values) in zip(logits, map(self._row, documents), strict=True):
            row += values @ self._head.weights[terms]
        return logits

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        state = {"vocabulary": self._vocabulary.terms, "ignored": sorted(self._ignored)}
        return state, {"idf": self._idf, **self._head.tensors()}

    def _restore(self, state: dict[str, Any], tensors: Tensors) -> None:
        self._vocabulary = Vocabulary(state["vocabulary"])
        self._ignored = set(state["ignored"])
        self._idf = tensors["idf"]
        self._head = LinearHead.restore(tensors)
