"""Links that reopen a view. They name stored things alone, never a pasted text."""

from urllib.parse import urlencode

import streamlit as st

_DOCUMENT = ("source", "example", "dataset", "row")
_QUESTION = ("label", "against")
_KEPT = {
    "explain": ("model", *_QUESTION, *_DOCUMENT),
    "datasets": ("datasets_view", "dataset", "catalogue"),
    "train": ("dataset",),
    "models": ("model",),
    "evaluate": ("model", "dataset", "part", "evaluate_view"),
    "compare": ("model", "compared", "compare_view", "compare_method", "label", "part", *_DOCUMENT),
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
        state["dataset_follows"] = asked.get("model")


def pick_class(title: str, name: str, classes: list[str], placeholder: str) -> str | None:
    """Models with the same classes share the choice, so a switch between them keeps the question."""
    st.session_state["class_scope"] = hash(tuple(classes))
    if (linked := st.session_state.pop(f"linked/{name}", None)) in classes:
        st.session_state[_key(name)] = linked
    return st.selectbox(title, classes, None, placeholder=placeholder, key=_key(name), persist_state="session")


def offer_link(page: str) -> None:
    if page in _KEPT and st.context.url:
        values = {name: value for name in _KEPT[page] if (value := st.session_state.get(_key(name))) is not None}
        with st.popover("Link to this view", type="tertiary"):
            st.code(f"{st.context.url}?{urlencode(values, doseq=True)}", language=None, wrap_lines=True)


def _key(name: str) -> str:
    if name in _QUESTION:
        return f"{name}{st.session_state.get('class_scope')}"
    return f"row/{st.session_state.get('dataset')}" if name == "row" else name
