"""Labelling a whole file or dataset, and downloading the result."""

import csv
from itertools import islice

import streamlit as st

from heedmap.core.render.wording import snippet
from heedmap.core.system.storage import digest
from heedmap.evaluating.prediction import NO_EVIDENCE
from heedmap.jobs import orders
from heedmap.jobs.tasks import PREDICTIONS
from heedmap.pages import access
from heedmap.pages.widgets.inputs.table_input import table_input
from heedmap.pages.widgets.inputs.uploads import DATASET_SUFFIXES, keep_upload
from heedmap.pages.widgets.job_view import remember_job, remembered_job, watch_one
from heedmap.pages.widgets.text import literal, warn
from heedmap.workspace.datasets import revision_of
from heedmap.workspace.models import StoredModel
from heedmap.workspace.store import as_name

_PREVIEW_ROWS = 20


def predict_a_file(model: StoredModel, dataset: str) -> None:
    if not access.may_change("Labelling a file"):
        return
    st.caption(literal(f"Upload a table or an archive of documents. Without one, the dataset {dataset} is labelled."))
    upload, options = keep_upload("unlabelled", "The file to label", DATASET_SUFFIXES), {}
    if upload:
        if (read := table_input(upload, "unlabelled", ())) is None:
            return
        options = {name: getattr(read[1], name) for name in ("text_column", "encoding", "sheet")}
    file = upload.name if upload else dataset
    with st.container(horizontal=True, vertical_alignment="center"):
        start = st.button(literal(f"Label {file}"), type="primary", key="predict")
        evidence = st.toggle(
            "Find each row's top evidence sentence (slower)", True, key="evidence", persist_state="session"
        )
    options["evidence"] = None if evidence else NO_EVIDENCE
    key = digest(model.revision, upload.id if upload else revision_of(dataset), options)
    if start:
        remember_job(key, orders.predict(model.name, file, upload.content if upload else None, options))
    job = remembered_job(key)
    if job is None:
        return
    if job.status != "done":
        watch_one(job)
        return
    warn(job.result["notices"])
    result, name = job.folder / PREDICTIONS, f"{as_name(file.partition('.')[0])}-predicted.csv"
    st.download_button(
        f"Download {job.result['rows']:,} rows (CSV)", result.read_bytes, name, "text/csv", on_click="ignore"
    )
    csv.field_size_limit(2**31 - 1)
    with result.open(encoding="utf-8-sig", newline="") as lines:
        rows = islice(csv.DictReader(lines), _PREVIEW_ROWS)
        st.dataframe([{column: snippet(cell, 80) for column, cell in row.items()} for row in rows])
