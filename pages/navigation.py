"""The dashboard's entry: it only navigates."""

import streamlit as st

from heedmap.core.errors import HeedmapError
from heedmap.pages import explain, faithfulness, guide
from heedmap.pages.widgets.text import literal


def main() -> None:
    st.set_page_config(page_title="Heedmap", page_icon=":material/ink_highlighter:", layout="wide")
    st.html("<style>.stMainBlockContainer { padding: 4.2rem 2rem 3rem }</style>")
    pages = [
        st.Page(explain.show, title="Explain", url_path="explain", default=True),
        st.Page(faithfulness.show, title="Faithfulness", url_path="faithfulness"),
        st.Page(guide.show, title="How to read this", url_path="guide"),
    ]
    try:
        st.navigation(pages, position="top").run()
    except HeedmapError as error:
        st.error(literal(str(error)))
