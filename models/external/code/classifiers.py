"""A function or a pipeline as a model: in this process while it is only passed around, and in a host once stored."""

import inspect
import io
import pickle
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from heedmap.core.arrays import Mask, Tensors
from heedmap.core.errors import HeedmapError, first_line
from heedmap.core.model.capabilities import Metered, OffersEvidence, WordEvidence
from heedmap.core.model.classifier import Model
from heedmap.core.model.predictor import Predictor
from heedmap.core.model.target import Target
from heedmap.core.model.training_set import Label, as_list
from heedmap.core.text.document import Document
from heedmap.models.external.answers import Answer, sign_of_several
from heedmap.models.external.code.adapter import Adapter
from heedmap.models.external.code.hosting import Host, Location, file_hash
from heedmap.models.external.outside import TRIAL_TEXTS, Declared, OutsideClassifier
from heedmap.models.external.settings import CodeSettings, FunctionSettings

_UNTRACED = 1e-3  # log-odds


class PipelineClassifier(OutsideClassifier[CodeSettings]):
    family = "scikit-learn"
    title = "scikit-learn"
    summary = "A pipeline that was fitted elsewhere."
    settings_type = CodeSettings
    _call: Callable[..., Any]  # a method of its adapter, by name
    _host: Host | None = None
    _cuts = False

    def verify(self) -> None:
        if self._host:
            self._host.location.verify()

    def _ask(self, texts: list[str]) -> list[Answer]:
        return list(self._call("ask", texts))

    def _unread(self, document: Document) -> Mask:
        if not self._cuts:
            return super()._unread(document)
        return np.asarray(document.word_spans[:, 0] >= self._call("read_up_to", document.text))

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        if not self._host:
            raise HeedmapError(f"{self.name} is only in memory.", "Keep it with heedmap.store.")
        state, pickled = super()._state()[0], self._host.pickled
        tensors = {"pickled": np.frombuffer(pickled, np.uint8)} if pickled else {}
        return state | {"location": asdict(self._host.location), "cuts": self._cuts}, tensors

    def _restore(self, state: dict[str, Any], tensors: Tensors) -> None:
        super()._restore(state, tensors)
        pickled = tensors["pickled"].tobytes() if "pickled" in tensors else None
        self._host = Host(Location(**state["location"]), pickled, self.settings)
        self._call, self._cuts = self._host.call, state["cuts"]


class LinearClassifier(PipelineClassifier, OffersEvidence):
    family = "scikit-learn-linear"
    summary = "A linear pipeline that was fitted elsewhere, with exact evidence."

    def evidences(self, document: Document, targets: Sequence[Target]) -> list[WordEvidence]:
        return [self._evidence(document, target) for target in targets]

    def _evidence(self, document: Document, target: Target) -> WordEvidence:
        """An occurrence's part is shared equally among the words and marks that it covers."""
        self.verify()
        found = self._call("parts", document.text, target.label, target.against)
        spans = np.concatenate([document.word_spans, document.mark_spans])
        owner = np.full(len(document.text), -1)
        for place, (start, end) in enumerate(spans.tolist()):
            owner[start:end] = place
        owners, parts, untraced = owner.tolist(), [0.0] * len(spans), found["untraced"]
        for pieces, weight in found["occurrences"]:
            covered = {each for start, end in pieces for each in owners[start:end]} - {-1}
            untraced += weight * (not covered)
            for place in covered:
                parts[place] += weight / len(covered)
        words, marks = np.split(np.array(parts), [len(document.word_spans)])
        notice = f"{untraced:+.2f} of the constant comes from terms that match no place in the text."
        return WordEvidence(words, found["constant"] + untraced, marks, (notice,) * (abs(untraced) > _UNTRACED))


class FunctionClassifier(PipelineClassifier, Metered):
    family = "function"
    title = "Function"
    summary = "A function from texts to their classes."
    settings_type = FunctionSettings


def as_predictor(model: Any, class_names: Iterable[Label] | None = None) -> Predictor:
    if not isinstance(model, Predictor):
        return as_model(model, class_names)
    if class_names is not None:
        raise HeedmapError("A Heedmap model knows its classes.", "Leave out class_names.")
    return model


def as_model(model: Any, class_names: Iterable[Label] | None = None) -> Model:
    """A user's object runs in this process, with no budget and no cache."""
    if isinstance(model, Predictor):
        return as_predictor(model, class_names)  # type: ignore[return-value]
    adapter = Adapter(model)
    about = adapter.about()
    found = (LinearClassifier if about["linear"] else PipelineClassifier)()
    found.name, found.deterministic, found._cuts = adapter.name, False, about["cuts"]
    found._call = lambda method, *arguments: getattr(adapter, method)(*arguments)
    given = None if class_names is None else as_list(class_names, "class names")
    declared, trial = Declared(**about["declared"]), []
    if not (named := declared.classes or given):
        trial = found._answers(TRIAL_TEXTS)
    elif declared.multi_label is None:
        with suppress(HeedmapError):  # it may know only the user's texts, and a real fault shows again on those
            trial = found._answers(TRIAL_TEXTS)
        trial *= bool(sign_of_several(trial, len(named)))  # or it has nothing to add to the names
    notice = found.settle(declared, given, trial)
    found._columns.caveats += [notice] * bool(notice)
    return found


def hosted(
    source: str, classes: Sequence[Label] | None, settings: dict[str, Any], pickled: bytes | None = None
) -> Model:
    """A saved pipeline's file, `FILE.py:NAME` or `MODULE:NAME`; or what was `pickled`."""
    asked = FunctionSettings.build(settings)
    host = Host(Location(source, str(Path.cwd())), pickled, asked)
    about = host.start()
    if about["file"]:
        host.location.file, host.location.sha256 = about["file"], file_hash(about["file"])
    kind = LinearClassifier if about["linear"] else PipelineClassifier if about["estimator"] else FunctionClassifier
    model = kind(kind.settings_type.build(settings))
    model.name = model.source = source
    model._host, model._call, model._cuts = host, host.call, about["cuts"]
    model.card.notices += about["notices"]
    return model.tried(Declared(**about["declared"]), classes)


def hosted_object(model: Any, classes: Sequence[Label] | None, settings: dict[str, Any]) -> Model:
    """A function is kept as its place in its file, and anything else as a pickle."""
    import joblib

    Adapter(model, settings.get("column"))  # refuses what is no model
    if inspect.isfunction(model):
        file = inspect.getsourcefile(model)
        if not (file and Path(file).is_file() and model.__qualname__.isidentifier() and model.__module__ != "__main__"):
            raise HeedmapError(
                f"The function {model.__name__} cannot be found again later.",
                "Define it at the top of a .py file of its own, and import it from there.",
            )
        return hosted(f"{Path(file).absolute()}:{model.__name__}", classes, settings)
    content = io.BytesIO()
    try:
        joblib.dump(model, content)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise HeedmapError(
            f"The {type(model).__name__} cannot be pickled ({first_line(error)}).",
            "Build it in a .py file, and add it as FILE.py:NAME.",
        ) from error
    return hosted(f"a stored {type(model).__name__}", classes, settings, content.getvalue())
