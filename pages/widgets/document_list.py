"""A paged list of a dataset's texts, each a click from its explanation."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import streamlit as st

from heedmap.core.render.wording import percent, snippet
from heedmap.data.corpus import Corpus
from heedmap.evaluating.evaluation import Case
from heedmap.pages.widgets.inputs.document_input import showing_row
from heedmap.pages.widgets.session import link
from heedmap.pages.widgets.text import literal

ON_DOCUMENT, ON_DATASET = "On a document", "On a dataset"  # the Compare page's views
_A_PAGE = 6


class _HasRow(Protocol):
    @property
    def row(self) -> int: ...


T = TypeVar("T", bound=_HasRow)


def document_list(
    items: Sequence[T], corpus: Corpus, describe: Callable[[T], str], key: str, state: dict[str, Any] | None = None
) -> None:
    """`state` is set on the page that a button opens."""
    listed, pages = st.container(gap="xsmall"), -(-len(items) // _A_PAGE)
    page = st.pagination(pages, key=f"page/{key}/{len(items)}", persist_state="session") if pages > 1 else 1
    for item in items[(page - 1) * _A_PAGE : page * _A_PAGE]:
        with listed.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                st.markdown(f"**{literal(describe(item))}** :gray[·] {literal(snippet(corpus.ids[item.row], 60))}")
                st.text(snippet(corpus.texts[item.row]))
            opened = showing_row(corpus.id or corpus.name, item.row) | (state or {})
            link("Explain", "explain", opened, f"explain/{key}/{item.row}")
            link("Compare", "compare", opened | {"compare_view": ON_DOCUMENT}, f"compare/{key}/{item.row}")


def describe_case(case: Case) -> str:
    return f"Labelled {case.label}, predicted {case.predicted} ({percent(case.confidence)})"
