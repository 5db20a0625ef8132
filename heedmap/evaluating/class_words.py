"""The words that drive each class over a whole dataset."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from heedmap.core.arrays import Floats
from heedmap.core.explain.budget import QUICK_CALLS, calls_line
from heedmap.core.explain.methods import explain_document, probing_method
from heedmap.core.model.capabilities import Metered, OffersTermWeights
from heedmap.core.model.classifier import Model
from heedmap.core.model.training_set import Label, as_list
from heedmap.core.system.progress import Progress, Update, announce, silent
from heedmap.core.text.document import Document
from heedmap.models.external.code.classifiers import LinearClassifier, as_model

LIME_TEXTS = 200
QUICK_SAMPLES = 300  # a text; the noise averages out over the texts
EXACT = ("tfidf", "evidence")
_WORDS_A_CLASS = 15


class Driver(NamedTuple):
    word: str
    weight: float  # what it adds to the class, on average over the texts predicted as that class
    texts: int


class ClassWords(NamedTuple):
    method: str  # "exact", "lime" or "zoom"
    texts: int  # explained
    words: dict[str, list[Driver]]


def class_words(
    model: Any,
    texts: Sequence[str],
    most_texts: int | None = LIME_TEXTS,
    *,
    class_names: Iterable[Label] | None = None,
    progress: Progress = silent,
) -> ClassWords:
    """Explain each text's prediction, and add the weights up by word: exactly for a linear model, and else by LIME.

    Args:
        model: What `explain` takes. One with a budget of calls is explained by `zoom`.
        texts: Labelled or not.
        most_texts: How many of them LIME draws; None is all.
        class_names: For a function: the names of its columns.
        progress: A function that receives each update.

    Returns:
        The `method`, the number of `texts`, and the strongest `words` of each class.

    Example:
        print(heedmap.class_words(model, corpus.texts[:50]).words)
    """
    model, texts = as_model(model, class_names), as_list(texts, "texts")
    exact = quick_method(type(model)) in EXACT
    rows = np.random.default_rng(0).permutation(len(texts))[: None if exact else most_texts].tolist()
    announce(progress, calls_line(model, "Finding the words", QUICK_CALLS * len(rows)))
    sums: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    holding: dict[int, Counter[str]] = defaultdict(Counter)
    sizes: Counter[int] = Counter()
    explained = 0
    for done, row in enumerate(rows):
        progress(Update("Explaining the texts", done, len(rows)))
        document = Document(texts[row])
        chosen = model.task.chosen(model.probabilities([document])[0]) if document.tokens else []
        explained += bool(document.tokens)
        for predicted in np.flatnonzero(chosen).tolist():
            terms = list(dict.fromkeys(document.tokens))
            by_term = np.bincount(document.term_of_word, _weights(model, document, predicted))
            for term, weight in zip(terms, by_term.tolist(), strict=True):
                sums[predicted][term] += weight
            holding[predicted].update(terms)
            sizes[predicted] += 1
    words = {
        str(model.classes_[label]): [
            Driver(word, total / sizes[label], holding[label][word])
            for word, total in sorted(sums[label].items(), key=lambda each: -each[1])[:_WORDS_A_CLASS]
            if total > 0
        ]
        for label in sorted(sums)
    }
    return ClassWords("exact" if exact else quick_method(type(model)), explained, words)


def _weights(model: Model, document: Document, predicted: int) -> Floats:
    if isinstance(model, OffersTermWeights):
        return model.term_weights(document, model.task.target(predicted)).contributions / document.term_counts
    method = quick_method(type(model))
    return explain_document(model, document, method, model.classes_[predicted], samples=quick_effort(model)).layer.words


def quick_method(kind: type[Model]) -> str:
    """For many texts: exact weights where there are any. Attention would be quicker than LIME, but is less faithful."""
    if issubclass(kind, OffersTermWeights):
        return "tfidf"
    return "evidence" if issubclass(kind, LinearClassifier) else probing_method(kind)


def quick_effort(model: Model) -> int:
    return QUICK_CALLS if isinstance(model, Metered) else QUICK_SAMPLES
