"""Classifiers that Heedmap did not train: a scikit-learn pipeline, or a function from texts to probabilities."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heedmap.core.arrays import Floats
from heedmap.core.errors import HeedmapError, first_line
from heedmap.core.model.predictor import Predictor
from heedmap.core.model.reading import Reading
from heedmap.core.model.training_set import Label, as_list
from heedmap.core.text.document import Document

# A tree says 0 and 1. Without a floor its log-odds would be infinite.
_LEAST_PROBABILITY = 1e-9
_UNCALIBRATED = "The model gives margins, not probabilities. Those shown are the margins' softmax, uncalibrated."


class ForeignPredictor(Predictor):
    def __init__(self, name: str, classes: list[Label], score: Callable[[list[str]], Any], *, margins: bool) -> None:
        if len(classes) < 2 or len(set(map(str, classes))) < len(classes):
            raise HeedmapError("The class names must be two or more, and all different.", "Give one a column.")
        self.name = name
        self._classes = np.array([each.item() if isinstance(each, np.generic) else each for each in classes], object)
        self._score = score
        self._margins = margins

    @property
    def classes_(self) -> NDArray[Any]:
        return self._classes

    def reading(self, document: Document) -> Reading:
        nothing = np.zeros(len(document.tokens), bool)
        return Reading(nothing, nothing, caveats=(_UNCALIBRATED,) if self._margins else ())

    def logits(self, documents: list[Document]) -> Floats:
        try:
            returned = self._score([document.text for document in documents])
        except Exception as error:  # the user's own code; its traceback stays attached
            raise HeedmapError(
                f"{self.name} failed on a list of texts ({first_line(error)}).",
                "It must take raw strings, so a pipeline needs its vectorizer.",
            ) from error
        try:
            scores = np.asarray(returned, float)
        except (TypeError, ValueError) as error:
            raise HeedmapError(
                f"{self.name} did not return numbers ({first_line(error)}).", "Return probabilities."
            ) from error
        if self._margins and scores.ndim == 1:
            scores = np.stack([np.zeros_like(scores), scores], axis=1)
        if scores.shape != (len(documents), len(self._classes)):
            raise HeedmapError(
                f"{self.name} returned an array of shape {scores.shape} for {len(documents)} texts and "
                f"{len(self._classes)} classes.",
                "Return one row a text and one column a class.",
            )
        valid = np.isfinite(scores).all()
        if not valid or not (self._margins or ((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=1e-2))):
            raise HeedmapError(
                f"{self.name} returned values that are not probabilities.",
                "Make each row finite and sum to 1, for an empty text too.",
            )
        return scores if self._margins else np.log(np.maximum(scores, _LEAST_PROBABILITY))


def as_predictor(model: Any, class_names: Iterable[Label] | None = None) -> Predictor:
    if isinstance(model, Predictor):
        if class_names is not None:
            raise HeedmapError("A Heedmap model knows its classes.", "Leave out class_names.")
        return model
    method = next((name for name in ("predict_proba", "decision_function") if hasattr(model, name)), None)
    if method is None and not callable(model):
        raise HeedmapError(
            f"A {type(model).__name__} cannot be explained.",
            "Pass a model from heedmap.load or heedmap.train, a fitted scikit-learn pipeline, or a function from "
            "texts to probabilities.",
        )
    owner = getattr(model, "__self__", model)  # `pipeline.predict_proba` itself may be passed
    classes = getattr(owner, "classes_", None) if class_names is None else class_names
    name = getattr(owner, "__name__", type(owner).__name__)
    if classes is None:
        cure = "Fit it first, or pass class_names." if method else "Pass class_names, in the order of its columns."
        raise HeedmapError(f"The classes of {name} are not known.", cure)
    score = getattr(model, method) if method else model
    return ForeignPredictor(name, as_list(classes, "class names"), score, margins=method == "decision_function")
