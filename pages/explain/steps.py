"""The explanations of one document, worked out a step at a time so that the page can draw between steps."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import scipy.sparse.linalg  # noqa: F401 - or its import would be timed as part of LIME's first round

from heedmap.core.explain.explanation import Explanation
from heedmap.core.explain.methods import METHODS, explain_document
from heedmap.core.explain.methods.lime import MOST_REFINED
from heedmap.core.explain.verdict import Check, check_explanations
from heedmap.core.system.progress import Progress, silent
from heedmap.core.text.document import Document
from heedmap.pages.explain.choices import Choices, Panel
from heedmap.pages.widgets.inputs.model_picker import loaded
from heedmap.pages.widgets.session import recall

_REFINE_BY = 4  # times the samples; each round redraws the page, so few and large


@dataclass(frozen=True)
class Step:
    title: str
    run: Callable[[Progress], None]


@dataclass
class Results:
    """What is known so far for one text, model, class and seed."""

    explanations: dict[str, Explanation] = field(default_factory=dict)  # by panel id
    check: Check | None = None
    checked: list[Explanation] = field(default_factory=list)
    lime_rounds: list[tuple[int, float]] = field(default_factory=list)  # samples drawn, seconds taken


class Workbench:
    def __init__(self, document: Document, choices: Choices, label: str, shown: list[Panel]) -> None:
        self.document, self.choices, self.label = document, choices, label
        # The verdict covers the chosen model's usual methods, whether or not their panels are open.
        self.panels = [
            panel
            for panel in choices.panels()
            if panel in shown or (panel.model is choices.model and not METHODS[panel.method].optional)
        ]
        revisions = tuple(each.revision for each in (choices.model, *choices.others))
        key = (
            document.text,
            choices.model.name,
            revisions,
            label,
            choices.against,
            choices.seed,
            choices.reference_samples,
        )
        self.results = recall("results", key, Results)
        for panel in self._missing():
            if METHODS[panel.method].built_in:
                self._explain(panel, None, silent)

    def explanation(self, panel: Panel) -> Explanation | None:
        return self.results.explanations.get(panel.id)

    def finished(self) -> list[Explanation]:
        return [found for panel in self.panels if (found := self.explanation(panel))]

    def next_step(self) -> Step | None:
        """Missing panels, then a first verdict, then LIME's refinement, then the verdict on that."""
        if missing := self._missing():
            samples = self.choices.reference_samples if missing[0].method == "lime-reference" else None
            return Step(missing[0].title, partial(self._explain, missing[0], samples))
        if self.results.check and (samples := self._more_samples()):
            lime = Panel(self.choices.model, "lime")
            return Step(f"Refining LIME with {samples:,} samples", partial(self._explain, lime, samples))
        return None if self.results.checked == self.finished() else Step("Testing the explanations", self._check)

    def _missing(self) -> list[Panel]:
        return [panel for panel in self.panels if self.explanation(panel) is None]

    def _more_samples(self) -> int | None:
        rounds = self.results.lime_rounds
        (before, _), (drawn, seconds) = [(0, 0.0), *rounds][-2:]
        fits = sum(taken for _, taken in rounds) + _REFINE_BY * seconds <= self.choices.seconds
        return _REFINE_BY * drawn if fits and before < drawn <= MOST_REFINED / _REFINE_BY else None

    def _explain(self, panel: Panel, samples: int | None, progress: Progress) -> None:
        started, choices = time.perf_counter(), self.choices
        found = explain_document(
            loaded(panel.model),
            self.document,
            panel.method,
            self.label,
            choices.seed,
            against=choices.against,
            samples=samples,
            progress=progress,
        )
        if panel.method == "lime":
            self.results.lime_rounds.append((int(found.diagnostics["samples"]), time.perf_counter() - started))
        self.results.explanations[panel.id] = found

    def _check(self, progress: Progress) -> None:
        explanations = self.finished()
        self.results.check = check_explanations(loaded(self.choices.model), explanations, self.choices.seed, progress)
        self.results.checked = explanations
