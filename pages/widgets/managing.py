"""Renaming and deleting a stored thing."""

import streamlit as st

from heedmap.pages import access
from heedmap.pages.widgets.session import rerun_with
from heedmap.pages.widgets.text import literal, showing_errors
from heedmap.workspace.store import Shelf


def rename_and_delete(shelf: Shelf, name: str) -> None:
    if access.policy().read_only:
        return
    noun = shelf.format.noun
    with st.popover("Rename", key=f"renaming/{noun}/{name}"), st.form(f"rename/{noun}/{name}", border=False):
        new_name = st.text_input("New name", name).strip()
        if st.form_submit_button("Apply") and new_name != name:
            with showing_errors():
                shelf.rename(name, new_name)
                rerun_with({noun: new_name, "toast": f"{name} is now {new_name}."})
    with st.popover("Delete", key=f"deleting/{noun}/{name}"):
        st.markdown(literal(f"Delete the {noun} {name}? This cannot be undone."))
        if st.button("Delete for good", type="primary", key=f"delete/{noun}/{name}"):
            with showing_errors():
                shelf.delete(name)
                rerun_with({"toast": f"Deleted {name}."})
