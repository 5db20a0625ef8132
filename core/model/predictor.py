"""The least that can be explained: something that gives probabilities to texts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from heedmap.core.arrays import Floats, Ints, Mask
from heedmap.core.errors import unknown_name
from heedmap.core.model.class_names import place_of
from heedmap.core.model.familiarity import Familiarity
from heedmap.core.model.reading import Reading
from heedmap.core.model.task import OneLabel, Task
from heedmap.core.model.training_set import Label, text_hashes
from heedmap.core.text.document import Document

_MANY_UNKNOWN = 0.25
SAME_ANSWER = 1e-3
LEAST_PROBABILITY = 1e-9  # a tree says 0 and 1; without a floor its log-odds would be infinite


class Predictor(ABC):
    title: ClassVar[str] = "Model"  # of its kind
    # The default effort, which a model that is slow to run sets lower.
    lime_samples: ClassVar[int] = 1_000
    saturates: ClassVar[bool] = False  # it can be sure from a few words, so LIME may have to delete more
    lime_keeps: ClassVar[int | None] = None  # about this many words a sample, where half a long text tells too little
    reads_marks: ClassVar[bool] = True  # False spares LIME from finding out
    most_gradient_steps: ClassVar[int] = 150
    known_for: ClassVar[str] = ""  # the method that its panel opens on, if that is not the most telling one
    deterministic = False  # known to be, so that a check need not ask twice
    texts_at_once = 500  # between two reports of progress
    name: str
    task: Task = OneLabel()
    familiar: Familiarity | None = None
    trained_on: Ints | None = None  # the training texts' hashes, where they are known

    @property
    @abstractmethod
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of the probabilities' columns."""

    @abstractmethod
    def logits(self, documents: list[Document]) -> Floats:
        """(documents, classes): what the task turns into probabilities."""

    @abstractmethod
    def reading(self, document: Document) -> Reading:
        """Which of the document's words the model skips, and which it does not know."""

    def probabilities(self, documents: list[Document]) -> Floats:
        return self.task.probabilities(self.logits(documents))

    def repeats_itself(self, document: Document, probabilities: Floats) -> bool:
        """Whether it gives the text these probabilities again. Two random answers may meet, so it asks twice."""
        again = (self.probabilities([document])[0] for _ in range(0 if self.deterministic else 2))
        return all(np.abs(each - probabilities).max() <= SAME_ANSWER for each in again)

    def gives_labels_alone(self) -> bool:
        """Its logits are then those of certainty, and their size means nothing."""
        return False

    def has_seen(self, texts: Iterable[str], origins: Sequence[int] = ()) -> Mask | None:
        """A flag a text: was it a training text? None if the model does not record them.

        `origins` are the hashes that trimmed texts had when they were whole.
        """
        if self.trained_on is None:
            return None
        seen = np.isin(text_hashes(texts), self.trained_on)
        return seen | np.isin(origins, self.trained_on) if len(origins) else seen

    def strangeness(self, document: Document) -> str:
        """A clause, if the text is far from what the model learned. Some models know only which words they lack."""
        if self.familiar is None:
            unknown = self.reading(document).unknown.mean()
            return f"the model does not know {unknown:.0%} of the words" * bool(unknown > _MANY_UNKNOWN)
        share = self.familiar.unusual_share(document)
        usual = f"{self.familiar.mean:.0%}"
        return "" if share is None else f"the text is unlike the training texts ({share:.0%} new words, not {usual})"

    def class_index(self, label: Label) -> int:
        """The column of a class, given its label or the label as text, in any letter case."""
        if (place := place_of(label, self.classes_.tolist())) is None:
            raise unknown_name("class", label, self.classes_)
        return place
