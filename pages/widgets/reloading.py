"""What outlasts a reload: the choices in the address, and a pasted text in the tab's own storage."""

import streamlit as st

from heedmap.core.text.document import MAX_CHARACTERS

_KEY, _PASTED = "tab", "pasted"
# Streamlit's own way to set the address adds a step to the browser's history for each choice.
_SCRIPT = """
const PASTED = "heedmap-pasted";
export default function ({ data, setTriggerValue }) {
  const address = location.pathname + (data.query && `?${data.query}`);
  if (data.query !== null) history.replaceState(history.state, "", address);
  if (!window.heedmapLoaded && data.pasted === null && sessionStorage.getItem(PASTED)) {
    setTriggerValue("restored", sessionStorage.getItem(PASTED));
  } else if (data.pasted !== null) {
    sessionStorage.setItem(PASTED, data.pasted);
  }
  window.heedmapLoaded = true;
}
"""


def keep_for_reload(query: str | None) -> None:
    """With no query, the address stays as it is."""

    def restore() -> None:
        if isinstance(text := st.session_state[_KEY].get("restored"), str):
            st.session_state[_PASTED] = text

    if st.context.url:
        pasted = st.session_state.get(_PASTED)
        data = {"query": query, "pasted": pasted and pasted * (len(pasted) <= MAX_CHARACTERS)}
        st.components.v2.component("heedmap_tab", js=_SCRIPT)(key=_KEY, data=data, on_restored_change=restore)
