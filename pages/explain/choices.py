"""The Explain page's controls: which models, which class, which panels, how much effort."""

from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from heedmap.core.explain.methods import METHODS, lime_reference, methods_of
from heedmap.core.text.document import UNITS, TextUnit
from heedmap.models import KINDS, model_class
from heedmap.pages.widgets.heatmap.panel import Panel
from heedmap.pages.widgets.inputs.model_picker import available_models, companions, loaded, pick_model
from heedmap.pages.widgets.inputs.stored import pick_several
from heedmap.pages.widgets.links import NUMBERS, pick_class
from heedmap.pages.widgets.session import pick
from heedmap.workspace.models import StoredModel

_SHOWN_AT_FIRST = 4


@dataclass(frozen=True)
class Choices:
    model: StoredModel
    others: list[StoredModel]
    label: str | None  # None is the predicted class
    against: str | None
    unit: TextUnit
    seed: int
    seconds: float  # for LIME to refine itself in
    reference_samples: int
    extras: list[Panel]  # the rarely used ones that are switched on

    def panels(self) -> list[Panel]:
        """The usual ones: the chosen model's own, LIME or Zoom on it, and the others' own."""
        others = sorted(self.others, key=lambda each: list(KINDS).index(each.family))
        return list(filter(None, [Panel.own(self.model), Panel.probing(self.model), *map(Panel.own, others)]))


def choose(options: DeltaGenerator) -> Choices:
    models = available_models()
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        model = pick_model(models)
        classes = [str(label) for label in model.classes]
        if loaded(model).task.multi_label:
            label, against = pick_class("Label to explain", "label", classes, "The likeliest one"), None
        else:
            label = pick_class("Class to explain", "label", classes, "The predicted one")
            against = pick_class("Rather than", "against", classes, "All the others")
    with options.popover("Options"):
        unit = pick("Weigh each", UNITS, "unit")
        extras = _switches("More panels", _rare_panels(model), 0)
        alike = {name: each for name, each in models.items() if each.classes == model.classes and each is not model}
        first = [name for name in companions(model, models) if name in alike]
        key = f"others/{model.id}"
        st.session_state[f"usual/{key}"] = first
        if (linked := st.session_state.pop("linked/others", None)) is not None:
            st.session_state[key] = linked
        others = pick_several("Other models to show beside it", "model", alike, key, first)
        st.session_state.setdefault("seconds", 3)
        seconds = st.slider(
            "Seconds for LIME to refine itself", *NUMBERS["seconds"], key="seconds", persist_state="session"
        )
        st.session_state.setdefault("reference_samples", lime_reference.SAMPLES)
        samples = st.number_input(
            "Samples for the lime package",
            *NUMBERS["reference_samples"],
            step=500,
            key="reference_samples",
            persist_state="session",
        )
        seed = st.number_input("Seed", *NUMBERS["seed"], key="seed", persist_state="session")
    return Choices(model, others, label, against, unit, seed, seconds, samples, extras)


def choose_panels(choices: Choices) -> list[Panel]:
    shown = _switches("Panels", choices.panels(), _SHOWN_AT_FIRST, label_visibility="collapsed")
    return _in_order([*shown, *choices.extras])


def _rare_panels(model: StoredModel) -> list[Panel]:
    probing = [name for name in methods_of(model_class(model.family)) if not METHODS[name].built_in]
    return [Panel(model, name) for name in probing if name != Panel.probing(model).method]


def _in_order(panels: list[Panel]) -> list[Panel]:
    return sorted(panels, key=lambda each: (list(METHODS).index(each.method), list(KINDS).index(each.model.family)))


def _switches(label: str, panels: list[Panel], at_first: int, label_visibility: str = "visible") -> list[Panel]:
    """One for each title, so that a switch stays as the user set it when another model brings other panels."""
    state, titles = st.session_state, list(dict.fromkeys(panel.title for panel in _in_order(panels)))
    shown, hidden, key = state.setdefault("show", []), state.setdefault("hide", []), f"{label}/{'/'.join(titles)}"
    first = list(dict.fromkeys(panel.title for panel in panels))[:at_first]

    def switched() -> None:
        """Whichever of these now differ from what was drawn."""
        changed = set(state[key]) ^ set(on)
        state["show"] = sorted(set(shown) - changed | changed & set(state[key]))
        state["hide"] = sorted(set(hidden) - changed | changed - set(state[key]))

    on = state[key] = [title for title in titles if title in shown or (title in first and title not in hidden)]
    st.pills(label, titles, selection_mode="multi", key=key, on_change=switched, label_visibility=label_visibility)  # type: ignore[call-overload]
    return [panel for panel in panels if panel.title in on]
