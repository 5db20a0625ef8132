"""The least that can be explained: something that gives probabilities to texts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from heedmap.core.arrays import Floats, Ints, Mask
from heedmap.core.errors import unknown_name
from heedmap.core.model.reading import Reading
from heedmap.core.model.training_set import Label, text_hashes
from heedmap.core.text.document import Document


class Predictor(ABC):
    title: ClassVar[str] = "Model"  # of its kind
    # The default effort, which a model that is slow to run sets lower.
    lime_samples: ClassVar[int] = 1_000
    saturates: ClassVar[bool] = False  # it can be sure from a few words, so LIME may have to delete more
    lime_keeps: ClassVar[int | None] = None  # about this many words a sample, where half a long text tells too little
    reads_marks: ClassVar[bool] = True  # False spares LIME from finding out
    most_gradient_steps: ClassVar[int] = 150
    name: str
    trained_on: Ints | None = None  # the training texts' hashes, where they are known

    @property
    @abstractmethod
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of the probabilities' columns."""

    @abstractmethod
    def logits(self, documents: list[Document]) -> Floats:
        """(documents, classes): what softmax turns into probabilities."""

    @abstractmethod
    def reading(self, document: Document) -> Reading:
        """Which of the document's words the model skips, and which it does not know."""

    def probabilities(self, documents: list[Document]) -> Floats:
        return softmax(self.logits(documents))

    def has_seen(self, texts: Iterable[str], origins: Sequence[int] = ()) -> Mask | None:
        """A flag a text: was it a training text? None if the model does not record them.

        `origins` are the hashes that trimmed texts had when they were whole.
        """
        if self.trained_on is None:
            return None
        seen = np.isin(text_hashes(texts), self.trained_on)
        return seen | np.isin(origins, self.trained_on) if len(origins) else seen

    def class_index(self, label: Label) -> int:
        """The column of a class, given its label or the label as text."""
        names = [str(each) for each in self.classes_]
        if str(label) not in names:
            raise unknown_name("class", label, names)
        return names.index(str(label))


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))
