"""The Datasets page: add a file, look over what is stored, or get one of the papers' corpora."""

from pathlib import Path

import streamlit as st

from heedmap.core.model.training_set import MAX_CLASSES
from heedmap.data.catalogue import CATALOGUE
from heedmap.data.reading import limits
from heedmap.data.reading.sources import stem_of
from heedmap.data.reading.tabulating import to_corpus
from heedmap.jobs import orders
from heedmap.pages import access
from heedmap.pages.datasets.health import show_health
from heedmap.pages.datasets.labels import show_queue, show_versions
from heedmap.pages.widgets.inputs.dataset_picker import health_of, pick_dataset, take_up_own_dataset
from heedmap.pages.widgets.inputs.document_input import showing_row
from heedmap.pages.widgets.inputs.table_input import table_input
from heedmap.pages.widgets.inputs.uploads import DATASET_SUFFIXES, keep_upload
from heedmap.pages.widgets.job_view import of_kind, watch_one
from heedmap.pages.widgets.managing import rename_and_delete
from heedmap.pages.widgets.progress import working
from heedmap.pages.widgets.session import link, open_tab, pick, recall, rerun_with
from heedmap.pages.widgets.text import literal, showing_errors, warn
from heedmap.workspace import datasets

_ADD, _STORED, _CATALOGUE = "Add a dataset", "Your datasets", "The papers' corpora"


def show() -> None:
    st.subheader("Datasets", anchor=False)
    take_up_own_dataset()
    views = {_ADD: _add, _STORED: _stored, _CATALOGUE: _catalogue}
    views[open_tab(list(views), "datasets_view", _STORED if datasets.DATASETS.own() else _ADD)]()


def _add() -> None:
    if not access.may_change("Adding a dataset"):
        return
    folder = st.toggle("Upload a folder instead of a file", key="as_folder", persist_state="session")
    key = "folder" if folder else "table"
    upload = keep_upload(key, "Your dataset", None if folder else DATASET_SUFFIXES, folder=folder)
    if upload is None:
        st.info(
            "Upload a spreadsheet or another table with one text a row, or a folder, zip or tar with one folder of "
            f"documents for each class. The limits are {limits.MAX_BYTES // 10**6:,} MB (packed or unpacked), "
            f"{limits.MAX_ROWS:,} rows, {limits.MAX_FILES:,} files and {MAX_CLASSES:,} classes."
        )
        return
    if (read := table_input(upload, key, ("label", "split", "group", "id"))) is None:
        return
    table, options = read
    stem, scope = stem_of(Path(upload.name)), (upload.id, options)
    corpus = recall("corpus", scope, lambda: to_corpus(table, stem, options), most=1)
    alike = corpus.alike_labels()
    merge = bool(alike) and st.checkbox(
        "Merge the labels that differ only by case or spaces", key="merge", persist_state="session"
    )
    corpus = corpus.with_merged_labels() if merge else corpus
    warn(corpus.warnings)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Name", placeholder=datasets.DATASETS.free_name(stem), key=f"name/{hash(upload.id)}", width=300
        )
        save = st.button("Save dataset", type="primary")
    outcome = st.container()
    with working("Health report") as progress:
        health = recall("health", (*scope, merge), lambda: datasets.inspect(corpus, progress=progress))
    if save:
        with outcome, showing_errors(), st.spinner("Saving"):
            name = datasets.store_dataset(corpus, name.strip() or None, health=health)
            done: dict[str, object] = {f"{key}_upload": None, f"{key}_table": {}, "corpus": {}}  # frees their memory
            rerun_with(done | {"dataset": datasets.id_of(name), "datasets_view": _STORED, "toast": f"Saved {name}."})
    show_health(health)


def _stored() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        dataset = pick_dataset()
        actions = st.container(horizontal=True, width="content")
        if dataset != datasets.EXAMPLE:
            rename_and_delete(datasets.DATASETS, dataset)
    health = health_of(dataset)
    with actions:
        link("Train on it", "train", {}, "to_train", type="primary", disabled=not health.classes)
        link("Read its texts", "explain", showing_row(dataset.id, 0), "to_explain")
    if dataset == datasets.EXAMPLE:
        st.caption("Built in: passages of State of the Union addresses, labelled by era.")
        show_health(health)
        return
    stored = datasets.stored_dataset(dataset.id)
    if stored.credit:
        st.caption(literal(stored.credit))
    if not health.classes:
        st.info("It has no labels. Give it some under Label next, or let a model, under Predict a file on Evaluate.")
    views = {"Health": lambda _: show_health(health), "Label next": show_queue, "Versions and export": show_versions}
    if not stored.unlabelled:
        del views["Label next"]
    views[open_tab(list(views), "stored_view")](dataset)


def _catalogue() -> None:
    name = pick("Corpus", list(CATALOGUE), "catalogue", format_func=lambda each: f"{each}: {CATALOGUE[each].about}")
    entry = CATALOGUE[name]
    st.markdown(literal(f"{entry.rows:,} rows. By {entry.credit}. {entry.terms}"))
    if copy := datasets.copy_of(name):
        st.success(literal("It is among your datasets" + f", as {copy.name}" * (copy.name != name) + "."))
        link("Open it", "datasets", {"dataset": copy.id, "datasets_view": _STORED}, "to_stored")
        return
    st.caption(literal(f"Published at {' and '.join(each.url for each in entry.downloads)}"))
    if not access.may_change("Adding a dataset"):
        return
    files = " and ".join(each.file for each in entry.downloads)
    copies = st.file_uploader(
        literal(f"Or use your own copy of {files}"), accept_multiple_files=True, key=f"copy/{name}"
    )
    if st.button("Import my copy" if copies else "Download", type="primary"):
        orders.fetch(name, {each.name: each.getvalue() for each in copies})
    latest = next((job for job in of_kind("fetch") if job.result.get("dataset") == name), None)
    if latest and latest.status != "done":
        watch_one(latest)
