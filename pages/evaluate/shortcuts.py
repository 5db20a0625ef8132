"""Whether a model leans on headers and the like, and a copy of the dataset without them."""

from typing import NamedTuple

import streamlit as st

from heedmap.auditing.shortcuts import ALL, Shortcuts
from heedmap.data.quality.boilerplate import BOILERPLATE, WORDS, trim
from heedmap.evaluating.evaluation import Evaluation
from heedmap.jobs.cache import Analysis
from heedmap.pages import access
from heedmap.pages.widgets.analysing import result_of
from heedmap.pages.widgets.charts import interval_chart
from heedmap.pages.widgets.document_list import document_list
from heedmap.pages.widgets.progress import working
from heedmap.pages.widgets.session import link, rerun_with
from heedmap.pages.widgets.text import heading, literal, showing_errors
from heedmap.workspace import datasets


class _Lost(NamedTuple):
    row: int


def show_shortcuts(found: Evaluation) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.caption(
            "A model can score well by knowing who wrote a text instead of what it says. Here it reads the same texts "
            "without mail headers, addresses, quoted replies and signatures, and with other classes' "
            "boilerplate put in.",
            width="stretch",
        )
        words = st.text_input(
            "Also test these words", placeholder="portal, ref", key="suspects", persist_state="session", width=260
        ).split()
    analysis = Analysis("shortcuts", found.corpus.name, found.model, found.rows, words=words)
    if not (result := result_of(analysis, f"Test what {found.model} leans on")):
        return
    tested = Shortcuts.from_dict(result[0] | {"model": found.model})
    st.markdown(f":material/balance: **{literal(tested.verdict)}** {literal(tested.giveaways)}")
    if any(each.alarming for each in tested.cues):
        link("Audit it, and train without that", "audit", {}, "to_audit")
    if not tested.tests:
        return
    st.dataframe(tested.table())
    chart, listed = st.columns([2, 3], gap="large")
    with chart:
        scores = {"whole texts": tested.accuracy} | {f"without {each.kind}": each.without for each in tested.tests}
        interval_chart(scores, f"Accuracy on {tested.texts:,} texts", ".0%")
        _copy(found, tested, words)
    with listed:
        last = tested.tests[-1]
        heading(f"Right with {last.kind}, wrong without: {len(last.rows):,}")
        labels = found.corpus.labels
        document_list(list(map(_Lost, last.rows)), found.corpus, lambda each: f"Labelled {labels[each.row]}", "lost")


def _copy(found: Evaluation, tested: Shortcuts, words: list[str]) -> None:
    heading("What can a model learn without them?")
    if not access.may_change("Adding a dataset"):
        return
    offered = [each.kind for each in tested.tests if each.kind != ALL]
    kinds = st.multiselect("Remove", offered, offered)
    if st.button("Save a copy without them, and train on it", disabled=not kinds):
        with showing_errors(), working("Saving the copy") as progress:
            own, chosen = words * (WORDS in kinds), [each for each in kinds if each in BOILERPLATE]
            name = datasets.store_dataset(trim(found.corpus, chosen, own, progress=progress), progress=progress)
            rerun_with({"dataset": datasets.id_of(name), "toast": f"Saved {name}."}, "train")
