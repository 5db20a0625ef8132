"""Links that reopen a view. They name stored things alone, never a pasted text."""

from urllib.parse import urlencode

import streamlit as st

_DOCUMENT = ("source", "example", "dataset", "row")
_KEPT = {
    "explain": ("model", *_DOCUMENT),
    "datasets": ("datasets_view", "dataset", "catalogue"),
    "train": ("dataset",),
    "models": ("model",),
    "evaluate": ("model", "dataset", "part", "evaluate_view"),
    "compare": ("model", "compared", "compare_view", "compare_method", "part", *_DOCUMENT),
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
        if name not in ("example", "row"):
            state[name] = asked.get_all(name) if name == "compared" else asked[name]
        elif asked[name].isdecimal() and len(asked[name]) < 10:
            state[_key(name)] = int(asked[name])
    if "dataset" in asked:
        state["dataset_follows"] = asked.get("model")


def offer_link(page: str) -> None:
    if page in _KEPT and st.context.url:
        values = {name: st.session_state[_key(name)] for name in _KEPT[page] if _key(name) in st.session_state}
        with st.popover("Link to this view", type="tertiary"):
            st.code(f"{st.context.url}?{urlencode(values, doseq=True)}", language=None, wrap_lines=True)


def _key(name: str) -> str:
    return f"row/{st.session_state.get('dataset')}" if name == "row" else name
