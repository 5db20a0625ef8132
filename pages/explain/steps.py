"""The explanations of one document, worked out a step at a time so that the page can draw between steps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from heedmap.core.explain.explanation import Explanation
from heedmap.core.explain.methods import METHODS, explain_document
from heedmap.core.explain.methods.lime import Refinement
from heedmap.core.explain.verdict import Check, check_explanations
from heedmap.core.system.progress import Progress, silent
from heedmap.core.text.document import Document
from heedmap.pages.explain.choices import Choices
from heedmap.pages.widgets.heatmap.panel import Panel
from heedmap.pages.widgets.inputs.model_picker import loaded
from heedmap.pages.widgets.session import recall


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
    lime: Refinement = field(default_factory=Refinement)


class Steps:
    def __init__(self, document: Document, choices: Choices, label: str, shown: list[Panel]) -> None:
        self.document, self.choices, self.label = document, choices, label
        # The verdict covers the chosen model's usual methods, whether or not their panels are open.
        self.panels = [
            panel
            for panel in choices.panels()
            if panel in shown or (panel.model is choices.model and not METHODS[panel.method].optional)
        ]
        revisions = tuple((each.name, each.revision) for each in (choices.model, *choices.others))
        key = (
            document.text,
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
        if self.results.check and (samples := self.results.lime.next_samples(self.choices.seconds)):
            lime = Panel(self.choices.model, "lime")
            return Step(f"Refining LIME with {samples:,} samples", partial(self._explain, lime, samples))
        return None if self.results.checked == self.finished() else Step("Testing the explanations", self._check)

    def _missing(self) -> list[Panel]:
        return [panel for panel in self.panels if self.explanation(panel) is None]

    def _explain(self, panel: Panel, samples: int | None, progress: Progress) -> None:
        choices, model = self.choices, loaded(panel.model)
        refinement = self.results.lime if panel.method == "lime" else Refinement()
        with refinement.round(samples or model.lime_samples) as diagnostics:
            found = explain_document(
                model,
                self.document,
                panel.method,
                self.label,
                choices.seed,
                against=choices.against,
                samples=samples,
                progress=progress,
            )
            diagnostics.update(found.diagnostics)
        self.results.explanations[panel.id] = found

    def _check(self, progress: Progress) -> None:
        explanations = self.finished()
        self.results.check = check_explanations(loaded(self.choices.model), explanations, self.choices.seed, progress)
        self.results.checked = explanations
