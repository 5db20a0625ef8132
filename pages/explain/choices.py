"""The Explain page's controls: which models, which class, which panels, how much effort."""

from dataclasses import dataclass

import streamlit as st

from heedmap.core.explain.methods import METHODS, lime_reference, methods_of
from heedmap.models import KINDS, model_class
from heedmap.pages.widgets.heatmap.panel import Panel
from heedmap.pages.widgets.inputs.model_picker import available_models, companions, pick_model
from heedmap.pages.widgets.inputs.stored import pick_several
from heedmap.pages.widgets.links import pick_class
from heedmap.workspace.models import StoredModel

_SHOWN_AT_FIRST = ("attention", "chunks", "lime", "tfidf")


@dataclass(frozen=True)
class Choices:
    model: StoredModel
    others: list[StoredModel]
    label: str | None  # None is the predicted class
    against: str | None
    seed: int
    seconds: float  # for LIME to refine itself in
    reference_samples: int

    def panels(self) -> list[Panel]:
        """Every method of the chosen model, and what the others have built in."""
        models = sorted([self.model, *self.others], key=lambda each: list(KINDS).index(each.family))
        return [
            Panel(model, name)
            for name, method in METHODS.items()
            for model in models
            if name in methods_of(model_class(model.family)) and (method.built_in or model is self.model)
        ]


def choose() -> Choices:
    models = available_models()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = pick_model(models)
        classes = [str(label) for label in model.classes]
        label = pick_class("Class to explain", "label", classes, "The predicted one")
        against = pick_class("Rather than", "against", classes, "All the others")
        with st.popover("Options"):
            alike = {name: each for name, each in models.items() if each.classes == model.classes and each is not model}
            first = [name for name in companions(model, models) if name in alike]
            others = pick_several("Other models to show beside it", "model", alike, f"others/{model.id}", first)
            seconds = st.slider("Seconds for LIME to refine itself", 0, 60, 3, key="seconds", persist_state="session")
            samples = st.select_slider(
                "Samples for the lime package",
                [500, 1_000, 2_000, lime_reference.SAMPLES, 10_000],
                lime_reference.SAMPLES,
                key="reference_samples",
                persist_state="session",
            )
            seed = st.number_input("Seed", 0, 2**32 - 1, 0, key="seed", persist_state="session")
    return Choices(model, others, label, against, seed, seconds, samples)


def choose_panels(choices: Choices) -> list[Panel]:
    """One switch for each kind of panel."""
    panels = choices.panels()
    titles = list(dict.fromkeys(panel.title for panel in panels))
    # Kept by title, so that a switch stays as it was set when another model brings other panels.
    switches: dict[str, bool] = st.session_state.setdefault("panel_switches", {})
    for panel in panels:
        switches.setdefault(panel.title, panel.method in _SHOWN_AT_FIRST)
    chosen = st.pills(
        "Panels",
        titles,
        selection_mode="multi",
        default=[title for title in titles if switches[title]],
        key=f"panels/{'/'.join(titles)}",
        label_visibility="collapsed",
    )
    switches.update({title: title in chosen for title in titles})
    return [panel for panel in panels if panel.title in chosen]
