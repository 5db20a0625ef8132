"""From whatever a user's model returns to a row of logits a text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from heedmap.core.arrays import Floats
from heedmap.core.errors import Cure, HeedmapError, listing
from heedmap.core.model.class_names import place_of, require_class_names
from heedmap.core.model.predictor import LEAST_PROBABILITY
from heedmap.core.model.training_set import Label

# A row, the second class's probability, scores by class, a label, or None where a language model named no class.
Answer = list[float] | float | dict[str, float] | str | int | None

_ROUNDING = 1e-2
_WRAPPERS = ("probabilities", "predictions", "scores", "labels")
_FORMS = "For each text, return a row of probabilities, a dict of scores by class, or a label."
UNCALIBRATED = "The model gives margins, not probabilities. Those shown are the margins' softmax, uncalibrated."
LABELS_ALONE = "The model gives only a label, so every answer shows as certain."
_TOP_ALONE = "The model scores only its top classes, so the others are shown with equal shares of the rest."
MULTI_LABEL = (
    "If it is multi-label, explain one label at a time, through a function that returns that label's probability."
)


class Unreadable(ValueError):
    """Its text goes on from the model's name."""

    def __init__(self, clause: str, cure: str = _FORMS) -> None:
        super().__init__(clause)
        self.cure = cure


def answers_in(returned: Any, texts: int) -> list[Answer]:
    """One a text, in forms that JSON can hold."""
    if isinstance(returned, Mapping) and (key := next((each for each in _WRAPPERS if each in returned), None)):
        names = returned.get("classes") or (key != "labels" and returned.get("labels"))
        answers = answers_in(returned[key], texts)
        return [_named(names, each) if isinstance(each, list) else each for each in answers] if names else answers
    if isinstance(returned, Mapping) and "error" in returned:
        raise Unreadable(f"answered with the error {_quoted(returned['error'])}", "Try again once that is mended.")
    if hasattr(returned, "columns"):  # a DataFrame; one made from a bare array has numbers for names
        returned = returned.to_dict("records") if isinstance(returned.columns[0], str) else returned.to_numpy()
    if isinstance(returned, str | bytes | Mapping) or not isinstance(returned, Iterable):
        raise Unreadable(f"returned {_quoted(returned)}, not a list")
    rows = list(_plain(returned))
    if texts == 1 and len(rows) > 1 and all(map(_is_scored_label, rows)):  # as Hugging Face answers one text
        rows = [rows]
    if len(rows) != texts:
        raise Unreadable(f"returned {len(rows):,} answers for a list of {texts:,}")
    return list(map(_answer, rows))


def _answer(row: Any) -> Answer:
    row = _plain(row)
    if isinstance(row, str | int | float):
        return row
    try:
        if _is_scored_label(row):
            row = [row]
        if isinstance(row, Mapping) and {"labels", "scores"} <= row.keys():
            return _named(row["labels"], row["scores"])
        if isinstance(row, Mapping):
            return _answer(row["label"]) if list(row) == ["label"] else _named(row.keys(), row.values())
        if row and all(map(_is_scored_label, row)):
            row = sorted(row, key=lambda each: _natural(str(each["label"])))  # they come by score, which is no order
            return _named((each["label"] for each in row), (each["score"] for each in row))
        if len(row) == 1 and isinstance(row[0], str):
            return row[0]
        return [float(each) for each in row]
    except (TypeError, ValueError) as error:
        raise Unreadable(f"returned {_quoted(row)} for a text") from error


def _named(names: Iterable[Any], scores: Iterable[Any]) -> dict[str, float]:
    try:
        return {str(name): float(score) for name, score in zip(names, scores, strict=True)}
    except (TypeError, ValueError) as error:
        raise Unreadable("returned something other than one score for each class") from error


def _is_scored_label(value: Any) -> bool:
    return isinstance(value, Mapping) and {"label", "score"} <= value.keys()


def _plain(value: Any) -> Any:
    """numpy's, torch's and pandas' values as Python's."""
    return value.tolist() if hasattr(value, "tolist") else value


def _quoted(value: object) -> str:
    return text if len(text := repr(value)) <= 80 else f"{text[:80]}…"


def names_in(answers: Sequence[Answer]) -> list[Label] | None:
    """The classes, if every answer scores them all."""
    scored = [each for each in answers if isinstance(each, dict) and len(each) > 1]
    if len(scored) < len(answers) or any(sum(each.values()) < 1 - _ROUNDING for each in scored):
        return None
    if len({tuple(each) for each in scored}) == 1:
        return [*scored[0]]
    return [*sorted({name for each in scored for name in each}, key=_natural)]


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), name)


class UnknownClasses(HeedmapError):
    pass


def settled_names(
    model: str, own: Sequence[Label] | None, given: Sequence[Label] | None
) -> tuple[list[Label], list[Label]]:
    """What the model calls its classes, and what Heedmap will. Given names match its own, or else go in their order."""
    if own is None and given is None:
        how = "the labels that it gives, or a name for each of its columns in order."
        raise UnknownClasses(
            f"The classes of {model} are not known.",
            Cure("Name them.", f"Give --classes a,b: {how}", f"Pass class_names: {how}"),
        )
    if own is None or given is None:
        names = require_class_names(own or given or [])
        return names, list(names)
    own, given = require_class_names(own), require_class_names(given)
    if len(given) != len(own):
        raise HeedmapError(
            f"{model} has the classes {listing(list(map(str, own)))}.", "Give a name for each, in that order."
        )
    places = [place_of(name, given) for name in own]
    matched = [given[place] for place in places if place is not None]
    if len(set(matched)) < len(own):  # as "neg" stands for "negative"
        matched = [short for name in own for short in given if str(name).casefold().startswith(str(short).casefold())]
    return own, matched if len(set(matched)) == len(matched) == len(own) else given


@dataclass
class Columns:
    """How one model's answers are read."""

    names: list[Label]  # as the model calls them
    margins: bool = False
    caveats: list[str] = field(default_factory=list)  # of the forms met so far

    def logits(self, answers: Sequence[Answer]) -> Floats:
        rows = np.array(list(map(self._row, answers)), float).reshape(len(answers), len(self.names))
        if self.margins and np.isfinite(rows).all():
            return rows
        if not ((rows >= 0) & (rows <= 1 + _ROUNDING)).all():
            raise Unreadable("returned values that are not probabilities", "Return numbers from 0 to 1 that sum to 1.")
        if not np.allclose(rows.sum(axis=1), 1, atol=_ROUNDING):
            raise Unreadable("returned values that are not probabilities of one class each", MULTI_LABEL)
        return np.asarray(np.log(np.maximum(rows, LEAST_PROBABILITY)))

    def _row(self, answer: Answer) -> list[float]:
        classes = len(self.names)
        if answer is None:
            return [1 / classes] * classes
        if isinstance(answer, dict):
            return self._by_name(answer)
        if isinstance(answer, list) and len(answer) == 1:
            answer = answer[0]
        if isinstance(answer, list):
            if len(answer) != classes:
                shape = f"returned rows of shape (1, {len(answer)}) for {classes} classes"
                raise Unreadable(shape, "Return one column a class, or name as many classes as it has columns.")
            return answer
        if isinstance(answer, float) and classes == 2 and (self.margins or not (answer > 1 and answer.is_integer())):
            return [0 if self.margins else 1 - answer, answer]
        if isinstance(answer, float) and not answer.is_integer():
            raise Unreadable(f"returned one number a text for {classes} classes")
        self._caution(LABELS_ALONE)
        chosen = self._place(int(answer) if isinstance(answer, float) else answer)
        return [float(place == chosen) for place in range(classes)]

    def _by_name(self, scores: dict[str, float]) -> list[float]:
        known = {self._place(name): score for name, score in scores.items()}
        others = len(self.names) - len(known)
        if others > 1:
            self._caution(_TOP_ALONE)
        share = max(1 - sum(known.values()), 0) / max(others, 1)
        return [known.get(place, share) for place in range(len(self.names))]

    def _place(self, label: str | int) -> int:
        """By its name, or else as a column's number."""
        if (place := place_of(label, self.names)) is not None:
            return place
        number = re.fullmatch(r"(?:LABEL_)?(\d{1,4})", str(int(label) if isinstance(label, bool) else label))
        numbered = any(str(name).isdecimal() for name in self.names)
        if number and not numbered and int(number[1]) < len(self.names):
            return int(number[1])
        raise Unreadable(
            f"answered {_quoted(label)}, which is none of its classes ({listing(list(map(str, self.names)))})",
            "Name all its classes as it spells them.",
        )

    def _caution(self, caveat: str) -> None:
        if caveat not in self.caveats:
            self.caveats.append(caveat)
