"""A scikit-learn estimator that was fitted on a 0/1 column a label, read so that its decisions stay its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from heedmap.core.arrays import Floats, sigmoid
from heedmap.core.errors import HeedmapError
from heedmap.models.external.answers import log_odds

_TIE = 1e-12  # scikit-learn's tuned classifiers say yes at their threshold, and a Task only above it


@dataclass
class MultiLabelEstimator:
    front: list[Any]  # what transforms the texts
    last: Any

    @classmethod
    def of(cls, model: Any) -> "MultiLabelEstimator | None":
        front, last = unwrapped(model)
        binarizer = getattr(last, "label_binarizer_", getattr(last, "_label_binarizer", None))
        if getattr(binarizer, "y_type_", "") == "multilabel-indicator":
            return cls(front, last)
        if not isinstance(classes := getattr(last, "classes_", None), list) or not np.ndim(classes[0]):
            return None
        if not all(set(each) <= {0, 1} for each in classes):
            raise HeedmapError(
                f"The {type(last).__name__} has several outputs, and not all are 0 or 1.",
                "Explain one at a time, through a function that returns that output's probabilities.",
            )
        return cls(front, last)

    @cached_property
    def independent(self) -> list[Any]:
        """An estimator for each label, if that is all there is to it."""
        return list(self.last.estimators_) if self._is_a("OneVsRestClassifier", "MultiOutputClassifier") else []

    @cached_property
    def margins(self) -> bool:
        """An SVM decides by its margin, with which its own probabilities may disagree."""
        deciders = [each for each in self._of_each_label or [self.last] if constant_of(each) is None]
        return all(hasattr(each, "decision_function") for each in deciders) and any(
            not hasattr(each, "predict_proba")
            or hasattr(last := unwrapped(each)[1], "support_vectors_")
            or getattr(last, "response_method", "") == "decision_function"
            for each in deciders
        )

    def thresholds(self) -> list[float]:
        if self._is_a("OneVsRestClassifier"):  # it passes over its estimators' own
            # If its first label is constant, it takes 0.5 for the threshold of the others' margins too.
            shifted = constant_of(self.independent[0]) is not None and hasattr(self.last.estimator, "decision_function")
            return [float(sigmoid(np.array(0.5 * shifted)))] * len(self.independent)
        return list(map(self._threshold, self._of_each_label)) or [0.5] * len(self.last.classes_)

    def scores(self, inputs: Any) -> Any:
        """(texts, labels): probabilities, or else margins, or else 0 and 1."""
        for step in self.front:
            inputs = step.transform(inputs)
        if self.independent:
            return np.column_stack([self._scores(each, inputs) for each in self.independent])
        return self._scores(self.last, inputs)

    def _scores(self, estimator: Any, inputs: Any) -> Any:
        if (constant := constant_of(estimator)) is not None:
            column = np.full(np.shape(inputs)[0], constant)
            return log_odds(column) if self.margins else column
        if self.margins:
            return estimator.decision_function(inputs)
        if not hasattr(estimator, "predict_proba"):
            return estimator.predict(inputs).astype(int)
        found = estimator.predict_proba(inputs)
        if isinstance(found, list):  # a forest's, or the neighbours': an array a label
            return np.column_stack(list(map(_of_yes, found, estimator.classes_)))
        return found if estimator is self.last else _of_yes(found, estimator.classes_)

    def _threshold(self, estimator: Any) -> float:
        last = unwrapped(estimator)[1]
        own = getattr(last, "best_threshold_", getattr(last, "threshold", "auto"))
        if not hasattr(last, "response_method") or isinstance(own, str):
            return 0.5
        return max(float(sigmoid(np.array(own)) if self.margins else own) - _TIE, 0)

    @cached_property
    def _of_each_label(self) -> list[Any]:
        if self._is_a("ClassifierChain"):
            return [self.last.estimators_[place] for place in np.argsort(self.last.order_)]
        return self.independent

    def _is_a(self, *names: str) -> bool:
        return any(kind.__name__ in names for kind in type(self.last).__mro__)


def unwrapped(model: Any) -> tuple[list[Any], Any]:
    """The steps that transform, and the estimator that decides, inside any searches and pipelines."""
    if hasattr(model, "best_estimator_"):
        return unwrapped(model.best_estimator_)
    if not hasattr(model, "steps"):
        return [], model
    front, last = unwrapped(model.steps[-1][1])
    return [*(step for _, step in model.steps[:-1] if step not in (None, "passthrough")), *front], last


def constant_of(estimator: Any) -> float | None:
    """0 or 1, from what stands in for a label that no training text had, or every one."""
    return float(estimator.y_[0]) if type(estimator).__name__ == "_ConstantPredictor" else None


def _of_yes(probabilities: Floats, classes: Any) -> Floats:
    return np.asarray(probabilities @ (classes == 1))
