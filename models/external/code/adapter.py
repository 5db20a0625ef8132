"""One way to call a function, a scikit-learn estimator or a transformers pipeline."""

from functools import cached_property
from typing import Any

import numpy as np

from heedmap.core.errors import HeedmapError, first_line, listing
from heedmap.core.model.class_names import require_class_names
from heedmap.models.external.answers import Answer, answers_in
from heedmap.models.external.code.linear import LinearPipeline
from heedmap.models.external.code.multi_label import MultiLabelEstimator, unwrapped

_METHODS = ("predict_proba", "decision_function", "predict")


class Adapter:
    """Its public methods take and give only what JSON can hold, since it may live in another process."""

    def __init__(self, model: Any, column: str | None = None, multi_label: bool | None = None) -> None:
        self._is_transformers = type(model).__module__.startswith("transformers.pipelines")
        method = None if self._is_transformers else next((each for each in _METHODS if hasattr(model, each)), None)
        if method is None and not callable(model):
            raise HeedmapError(
                f"A {type(model).__name__} is not a model.",
                "Pass a model from heedmap.load or heedmap.train, a fitted scikit-learn pipeline, or a function from "
                "texts to probabilities.",
            )
        self._score = getattr(model, method) if method else model
        self._owner = getattr(self._score, "__self__", model) if method is None else model  # `pipe.predict_proba`
        self._is_estimator = hasattr(self._owner, "get_params") and hasattr(self._owner, "fit")
        self._method = getattr(self._score, "__name__", "")
        self._margins = self._method == "decision_function"
        self.name: str = getattr(self._owner, "__name__", type(self._owner).__name__)
        self._column = column or self._text_column()
        self._labels = MultiLabelEstimator.of(self._owner) if self._is_estimator and self._method in _METHODS else None
        if self._labels:
            self._score, self._margins = self._labels.scores, self._labels.margins
        self._multi_label = self._is_multi_label(multi_label)

    def about(self) -> dict[str, Any]:
        return {
            "declared": {
                "classes": self._classes(),
                "margins": self._margins,
                "multi_label": self._multi_label,
                "thresholds": self._labels and self._labels.thresholds(),
            },
            "estimator": self._is_estimator,
            "linear": self._linear is not None,
            "cuts": self._is_transformers,
        }

    def ask(self, texts: list[str]) -> list[Answer]:
        try:
            options: dict[str, Any] = {"top_k": None, "truncation": True} if self._is_transformers else {}
            options |= {"function_to_apply": "sigmoid"} if self._is_transformers and self._multi_label else {}
            returned = self._score(self._input(texts), **options)
        except Exception as error:  # the user's own code; its traceback stays attached
            wants_numbers = self._is_estimator and "could not convert string" in str(error)
            wants_numbers |= self._is_estimator and not hasattr(self._owner, "steps") and isinstance(error, ValueError)
            cure = "It is given a list of texts, not one." if "'list'" in str(error) else "Mend that, and try again."
            raise HeedmapError(
                f"{self.name} failed ({type(error).__name__}: {first_line(error)}).",
                "It must take raw strings, so a pipeline needs its vectorizer." if wants_numbers else cure,
            ) from error
        return answers_in(returned, len(texts))

    def read_up_to(self, text: str) -> int:
        """The characters that a transformers pipeline keeps."""
        tokenizer = self._owner.tokenizer
        if len(tokenizer(text, verbose=False)["input_ids"]) <= tokenizer.model_max_length:
            return len(text)
        if not tokenizer.is_fast:  # it has no offsets
            return len(tokenizer.decode(tokenizer(text, truncation=True)["input_ids"], skip_special_tokens=True))
        return int(max(end for _, end in tokenizer(text, truncation=True, return_offsets_mapping=True).offset_mapping))

    def parts(self, text: str, label: int, against: int | None) -> dict[str, Any]:
        assert self._linear
        return self._linear.parts(text, label, against)

    @cached_property
    def _linear(self) -> LinearPipeline | None:
        if not (self._labels or (self._is_estimator and self._method in _METHODS[:2] and not self._multi_label)):
            return None
        return LinearPipeline.of(self._owner, self._input, self._score, self._margins, self._labels)

    def _is_multi_label(self, asked: bool | None) -> bool | None:
        """None if only its answers can tell."""
        if self._is_transformers and asked is None:
            if applied := getattr(self._owner, "_postprocess_params", {}).get("function_to_apply"):
                return bool(applied.value == "sigmoid")
            return bool(self._owner.model.config.problem_type == "multi_label_classification")
        plain = self._is_estimator and type(unwrapped(self._owner)[1]).__module__.startswith("sklearn.")
        if not (self._labels or (plain and self._method in _METHODS)):
            marked = getattr(self._owner, "multi_label", None)
            return marked if asked is None and isinstance(marked, bool) else asked
        if asked not in (None, bool(self._labels)):
            fitted = "several labels" if self._labels else "one label"
            raise HeedmapError(
                f"The {self.name} was fitted on {fitted} a text.", "Add it without saying whether it is multi-label."
            )
        return bool(self._labels)

    def _input(self, texts: list[str]) -> Any:
        if self._column is None:
            return texts
        import pandas as pd

        return pd.DataFrame({self._column: texts})

    def _classes(self) -> list[Any] | None:
        if self._is_transformers:
            names = self._owner.model.config.id2label
            return [names[number] for number in range(len(names))]
        if self._labels:  # a 0/1 matrix has no names
            return list(range(len(self._labels.thresholds())))
        classes = getattr(self._owner, "classes_", None)
        if classes is None and self._is_estimator:
            from sklearn.base import BaseEstimator

            if isinstance(self._owner, BaseEstimator):
                raise HeedmapError(f"The {self.name} is no fitted classifier.", "Fit it first.")
        return None if classes is None else require_class_names(classes)

    def _text_column(self) -> str | None:
        """For an estimator that was fitted on a DataFrame."""
        if not self._is_estimator or (names := getattr(self._owner, "feature_names_in_", None)) is None:
            return None
        first = getattr(self._owner, "best_estimator_", self._owner)
        while hasattr(first, "steps"):
            first = first.steps[0][1]
        used = list(map(str, names))
        if hasattr(first, "transformers_"):
            chosen = [np.atleast_1d(columns) for _, step, columns in first.transformers_ if step != "drop"]
            picked = (each for columns in chosen for each in columns.tolist())
            used = list(dict.fromkeys(used[each] if isinstance(each, int) else str(each) for each in picked))
        if len(used) > 1:
            raise HeedmapError(
                f"The {self.name} takes the columns {listing(used)}, and Heedmap has only a text to give it.",
                "Name the text's column in the setting column, or wrap it in a function that fills in the others.",
            )
        return used[0]
