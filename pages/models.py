"""The Models page: each model's card, and moving models in and out."""

import io
from functools import partial
from pathlib import Path

import streamlit as st

from heedmap.core.model.capabilities import OffersTopics
from heedmap.core.render.wording import duration, file_size
from heedmap.explaining.topics import topics
from heedmap.models import model_class
from heedmap.pages import access
from heedmap.pages.widgets.inputs.model_picker import available_models, loaded, pick_model
from heedmap.pages.widgets.job_view import curves
from heedmap.pages.widgets.managing import rename_and_delete
from heedmap.pages.widgets.progress import working
from heedmap.pages.widgets.session import link, rerun_with
from heedmap.pages.widgets.text import heading, literal, showing_errors, warn
from heedmap.pages.widgets.topics import topic_table
from heedmap.workspace import hub as hub_models
from heedmap.workspace import transfer
from heedmap.workspace.models import MODELS, StoredModel, store


def show() -> None:
    st.subheader("Models", anchor=False)
    models = available_models()
    listed, card = st.columns(2, gap="large")
    with listed:
        _table(list(models.values()))
        if all(each.starter for each in models.values()):
            st.info("These are the starter models. Train your own on the Train page, or import one.")
        if access.may_change("Adding a model"):
            _import()
            _add()
    with card:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            model = pick_model(models)
            link("Evaluate", "evaluate", {}, "to_evaluate")
            packed = partial(transfer.packed_model, model.name)
            st.download_button("Export", packed, model.name + transfer.SUFFIX, "application/zip", on_click="ignore")
            if not model.starter:
                rename_and_delete(MODELS, model.name)
        st.table({name: literal(fact) for name, fact in model.facts().items()}, border="horizontal")
        warn(model.card.notices)
        if model.card.history:
            curves(model.card.history, "card")
        if issubclass(model_class(model.family), OffersTopics):
            heading("Its topics")
            topic_table(topics(loaded(model)), "Weight")


def _table(models: list[StoredModel]) -> None:
    def choose() -> None:
        for row in st.session_state["model_table"].selection.rows:
            st.session_state["model"] = models[row].name

    st.dataframe(
        [
            {
                "Model": each.name,
                "Family": each.family + " (stand-in)" * bool(each.card.stand_in),
                "Dataset": each.card.dataset or "",
                "Test accuracy": each.card.scores.get("test_accuracy"),
                "Training": duration(each.card.seconds) if each.card.documents else "",
                "Size": file_size(each.size),
            }
            for each in models
        ],
        column_config={"Test accuracy": st.column_config.NumberColumn(format="percent")},
        placeholder="not tested",
        key="model_table",
        on_select=choose,
        selection_mode="single-row",
    )


def _import() -> None:
    heading("Import a model")
    with st.form("import", clear_on_submit=True, border=False):
        file = st.file_uploader("A file that Heedmap exported", [transfer.SUFFIX])
        if st.form_submit_button("Import") and file:
            with showing_errors(), st.spinner("Checking the model"):
                name = transfer.import_packed(
                    io.BytesIO(file.getvalue()), file.name, MODELS.free_name(Path(file.name).stem)
                )
                rerun_with({"model": name, "toast": f"Imported {name}."})


def _add() -> None:
    heading("Add a Hugging Face classifier")
    with st.form("add", border=False):
        source = st.text_input(
            "Its id on the Hub, or a folder", placeholder="distilbert/distilbert-base-uncased-finetuned-sst-2-english"
        ).strip()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            ways = {"window": "Read it all, in windows", "cut": "Read only the start"}
            long_texts = st.selectbox("A long text", list(ways), format_func=ways.__getitem__)
            meaning = "To score it on a dataset, give the dataset's labels in the order of the model's own."
            classes = st.text_input("New names for its classes", placeholder="neg, pos", help=meaning).strip()
            pressed = st.form_submit_button("Add")
    if pressed and source:
        with showing_errors(), working("Adding the model") as progress:
            access.check_source(source)
            model = hub_models.read(source, long_texts, classes.split(",") if classes else None, "cpu", progress)
            store(model, name := MODELS.free_name(Path(source).name))
            rerun_with({"model": name, "toast": f"Added {name}."})
