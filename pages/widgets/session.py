"""What one browser tab remembers, within a bound."""

from collections.abc import Callable, Hashable
from typing import TypeVar

import streamlit as st

T = TypeVar("T")
_KEPT = 4


def recall(shelf: str, key: Hashable, build: Callable[[], T]) -> T:
    """The value kept under `key`, or a new one. The one unused for longest makes room."""
    kept: dict[Hashable, T] = st.session_state.setdefault(shelf, {})
    value = kept[key] = kept.pop(key) if key in kept else build()
    for outdated in list(kept)[:-_KEPT]:
        del kept[outdated]
    return value
