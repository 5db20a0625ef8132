"""A stored dataset's versions, and the rows that wait for a label."""

from functools import partial

import streamlit as st

from heedmap.auditing.label_queue import Wanted
from heedmap.core.model.task import Answer
from heedmap.core.render.wording import percent, snippet
from heedmap.data.corpus import Corpus, from_json
from heedmap.data.revisions import Version, in_force
from heedmap.data.writing.corpus import table_file
from heedmap.evaluating.evaluation import Case
from heedmap.jobs.cache import Analysis
from heedmap.pages.widgets.analysing import result_of
from heedmap.pages.widgets.inputs.dataset_picker import corpus_of
from heedmap.pages.widgets.labelling.editor import label_editor
from heedmap.pages.widgets.labelling.saving import saving_bar
from heedmap.pages.widgets.session import action
from heedmap.workspace.datasets import read_corpus
from heedmap.workspace.policy import policy
from heedmap.workspace.store import Item
from heedmap.workspace.versions import dataset_log, undo_relabel


def show_queue(dataset: Item) -> None:
    saving_bar(dataset)
    if not (result := result_of(Analysis("queue", dataset.id), f"Choose the rows of {dataset.name} to label next")):
        return
    whole = _whole(dataset.revision, corpus_of(dataset))
    rows, wanted = {place: row for row, place in enumerate(whole.places)}, [Wanted(*each) for each in result[0]]
    st.caption(
        f"These {len(wanted)} differ from each other, and once there are labels they are those that a model is least "
        "sure of. Save them to get the next."
    )
    suggested = ["" if each.predicted is None else from_json(each.predicted) for each in wanted]
    cases = [
        Case(rows[each.place], each.id, "", labels, each.confidence or 0)
        for each, labels in zip(wanted, suggested, strict=True)
    ]
    label_editor(cases, whole, _describe, "queue")


def _describe(case: Case) -> str:
    return f"Suggested {case.predicted} ({percent(case.confidence)})" if case.predicted != "" else "No label yet"


def show_versions(dataset: Item) -> None:
    log = _log(dataset.id, dataset.revision)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        version = st.selectbox("Version", log[::-1], format_func=lambda each: f"{each.number}: {each.summary}")
        export_button(dataset, version.number)
        if (standing := in_force(log[1:])) and not policy().read_only:
            last, key = standing[-1].number, f"undo/{dataset.id}/{len(log)}"
            with st.popover(f"Undo version {last}", key=f"asking/{key}"):
                done = {"toast": f"Took back version {last}."}
                action(f"Take back: {standing[-1].summary}", key, partial(undo_relabel, dataset.id, last), done)
    st.caption(f"Made {version.created}. Every row keeps its id and its side of the split.")
    if version.changes:
        st.dataframe(
            [
                {"Row": snippet(row), "Before": _shown(before), "After": _shown(after)}
                for _, row, before, after in version.changes
            ]
        )


def export_button(dataset: Item, version: int) -> None:
    def content() -> bytes:
        return table_file(read_corpus(dataset.id, version=version), "table.csv").content

    st.download_button(
        "Export (CSV)",
        content,
        f"{dataset.name}-v{version}.csv",
        "text/csv",
        on_click="ignore",
        help="A cell that a spreadsheet would run gets an apostrophe before it.",
    )


def _shown(label: Answer | None) -> str:
    return "(dropped)" if label is None else snippet(str(label)) or "(not labelled)"


@st.cache_resource(max_entries=2, show_spinner=False)
def _whole(revision: str, _corpus: Corpus) -> Corpus:
    return _corpus.with_unlabelled()


@st.cache_resource(max_entries=4, show_spinner=False)
def _log(id: str, revision: str) -> list[Version]:
    return dataset_log(id)
