"""An evaluation in which a text may have several labels, so that a mistake is a missing or a surplus one."""

from functools import cached_property
from typing import Any

import numpy as np

from heedmap.core.arrays import Floats, Ints, Mask
from heedmap.core.model.task import LabelSet, members
from heedmap.core.render.plain import plain
from heedmap.core.stats.intervals import Estimate
from heedmap.core.stats.metrics import multi_label_f1s
from heedmap.evaluating.evaluation import Case, Evaluation

_SURE, _TIMES_BELOW = 0.9, 20  # stricter than for one label, since each text has many chances of a false alarm


class MultiLabelEvaluation(Evaluation):
    definition = "Accuracy and confidence count a text as right only if all its labels are."

    @cached_property
    def _f1s(self) -> tuple[Estimate, Estimate]:
        return multi_label_f1s(self.labelled, self.chosen)

    @property
    def micro_f1(self) -> Estimate:
        return self._f1s[0]

    @cached_property
    def macro_f1(self) -> Estimate:
        return self._f1s[1]

    @property
    def headline(self) -> dict[str, Estimate]:
        return {"Micro F1": self.micro_f1, "Macro F1": self.macro_f1, "Accuracy": self.accuracy}

    @cached_property
    def missing(self) -> Mask:
        return self.labelled & ~self.chosen

    @cached_property
    def surplus(self) -> Mask:
        return self.chosen & ~self.labelled

    @cached_property
    def confusion(self) -> Ints:
        """A row for each missing label and a column for each surplus one in the same text; the hits on the diagonal."""
        hits = np.diag(np.sum(self.labelled & self.chosen, axis=0))
        return np.asarray(hits + self.missing.T.astype(float) @ self.surplus, np.int64)

    def case(self, place: int) -> Case:
        found = super().case(place)
        return found._replace(label=LabelSet(members(found.label)))

    def in_cell(self, label: str | None, predicted: str | None) -> list[Case]:
        """The mistakes in which `label` is missing and `predicted` is surplus. None asks nothing of that side."""
        within = ~self.right
        for wanted, flags in ((label, self.missing), (predicted, self.surplus)):
            if wanted is not None:
                within &= flags[:, np.array(self.classes, object) == str(wanted)].any(axis=1)
        return self.cases(np.flatnonzero(within))

    @cached_property
    def _disbelief(self) -> Floats:
        """(texts, the model's labels): its probability that the text's having or lacking the label is wrong."""
        return np.abs(self.labelled[:, : len(self.model_classes)] - self.outputs.probabilities)

    @cached_property
    def doubts(self) -> Floats:
        return np.asarray(self._disbelief.max(axis=1))

    @cached_property
    def _disputed(self) -> Mask:
        """The bar for a surplus label follows its own texts, since the model may always miss a rare one."""
        probabilities = self.outputs.probabilities
        given = self.labelled[:, : len(self.model_classes)]
        usual = np.array(
            [np.quantile(p[has], 0.25) if has.any() else 1 for p, has in zip(probabilities.T, given.T, strict=True)]
        )
        sure = np.where(given, probabilities < usual / _TIMES_BELOW, probabilities >= _SURE)
        return np.asarray(sure & (self.labelled != self.chosen)[:, : len(self.model_classes)])

    @cached_property
    def label_errors(self) -> list[Case]:
        return self._most_doubted(np.flatnonzero(self._disputed.any(axis=1)))

    def _most_doubted(self, places: Ints, count: int | None = None) -> list[Case]:
        """Each suggests its labels with the disputed ones switched, or else with the least believable one."""
        cases = []
        for place in places[np.argsort(-self.doubts[places], kind="stable")][:count].tolist():
            case, disbelief = self.case(place), self._disbelief[place]
            switched = np.flatnonzero(self._disputed[place]).tolist() or [int(disbelief.argmax())]
            mended = LabelSet(set(case.label) ^ {self.classes[each] for each in switched})
            cases.append(case._replace(predicted=mended, confidence=float(disbelief[switched].min())))
        return cases

    def _own_entries(self) -> dict[str, Any]:
        counts = {name: getattr(self, name).sum(axis=0).tolist() for name in ("missing", "surplus")}
        by_label = {name: dict(zip(self.classes, each, strict=True)) for name, each in counts.items()}
        return {"micro_f1": plain(self.micro_f1), **by_label}


def difference(case: Case) -> str:
    """What is wrong with a prediction of several labels."""
    sides = {"missing": set(case.label) - set(case.predicted), "surplus": set(case.predicted) - set(case.label)}
    return "; ".join(f"{name} {LabelSet(labels)}" for name, labels in sides.items() if labels)
