"""How the pages show what the operator allows. The workspace itself enforces it."""

import os

import streamlit as st

from heedmap.workspace.policy import policy


def is_operator() -> bool:
    """With neither a token nor a login, only this machine's browsers get in."""
    return not policy().login and not os.environ.get("HEEDMAP_TOKEN")


def may_change(what: str) -> bool:
    """If not, says so where the control would be."""
    if read_only := policy().read_only:
        st.info(f"{what} is switched off, because this dashboard is read-only.")
    return not read_only


def logged_in() -> bool:
    """If not, offers the login."""
    if not policy().login or st.user.get("is_logged_in"):
        return True
    st.info("This dashboard needs a login.")
    st.button("Log in", type="primary", on_click=st.login)
    return False
