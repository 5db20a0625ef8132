"""Links that reopen a view. They hold the ids of stored things, and never a pasted text. Older ones hold names."""

from typing import Any
from urllib.parse import urlencode

import streamlit as st

from heedmap.pages.widgets.inputs.stored import chosen, chosen_ids
from heedmap.workspace.datasets import DATASETS
from heedmap.workspace.models import MODELS
from heedmap.workspace.store import ID_MARK

_DOCUMENT = ("source", "example", "dataset", "row")
_QUESTION = ("label", "against")
_STORED = ("model", "compared", "dataset")
_KEPT = {
    "explain": ("model", *_QUESTION, *_DOCUMENT),
    "datasets": ("datasets_view", "dataset", "catalogue"),
    "train": ("dataset",),
    "models": ("model",),
    "evaluate": ("model", "dataset", "part", "evaluate_view"),
    "compare": ("compared", "compare_view", "compare_method", "label", "part", *_DOCUMENT),
    "faithfulness": ("model", "dataset"),
    "benchmark": ("benchmark", "benchmark_view", "benchmark_dataset"),
}


def follow_link(page: str) -> None:
    """Once a tab. Each widget checks its value against its own choices."""
    state, asked = st.session_state, st.query_params
    if state.get("link_followed"):
        return
    state["link_followed"] = True
    for name in (each for each in _KEPT.get(page, ()) if each in asked):
        if name in _QUESTION:
            state[f"linked/{name}"] = asked[name]
        elif name not in ("example", "row"):
            state[name] = asked.get_all(name) if name == "compared" else asked[name]
        elif asked[name].isdecimal() and len(asked[name]) < 10:
            state[_key(name)] = int(asked[name])
    if "dataset" in asked:
        state["dataset_follows"] = next(iter(asked.get_all("compared") or asked.get_all("model")), None)
    if page == "compare" and (named := asked.get_all("compared") or asked.get_all("model")):
        there = next(filter(None, map(MODELS.find, named)), None)
        state["model"] = there and there.id  # or the page would start from the receiver's own model


def pick_class(title: str, name: str, classes: list[str], placeholder: str) -> str | None:
    """Models with the same classes share the choice, so a switch between them keeps the question."""
    st.session_state["class_scope"] = hash(tuple(classes))
    if (linked := st.session_state.pop(f"linked/{name}", None)) in classes:
        st.session_state[_key(name)] = linked
    return st.selectbox(title, classes, None, placeholder=placeholder, key=_key(name), persist_state="session")


def offer_link(page: str) -> None:
    if page in _KEPT and st.context.url:
        with st.popover("Link to this view", type="tertiary"):
            st.code(
                f"{st.context.url}?{urlencode(_values(page), doseq=True, safe=ID_MARK)}", language=None, wrap_lines=True
            )


def keep_in_address(page: str) -> None:
    """For work that takes a while: a reload then comes back to it."""
    st.query_params.from_dict(_values(page))


def _values(page: str) -> dict[str, Any]:
    values = {name: chosen_ids(name) if name in _STORED else st.session_state.get(_key(name)) for name in _KEPT[page]}
    return {name: value for name, value in values.items() if value not in (None, [])}


def _key(name: str) -> str:
    if name in _QUESTION:
        return f"{name}{st.session_state.get('class_scope')}"
    if name == "row" and (datasets := chosen("dataset", DATASETS.items())):
        return f"row/{datasets[0].id}"
    return name
