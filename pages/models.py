"""The Models page: each model's card, and moving models in and out."""

import io
from functools import partial

import streamlit as st

from heedmap.core.model.capabilities import OffersTopics
from heedmap.core.render.wording import duration, file_size
from heedmap.core.system.storage import digest
from heedmap.explaining.topics import topics
from heedmap.models import model_class
from heedmap.pages import access
from heedmap.pages.widgets.inputs.model_picker import available_models, loaded, pick_model
from heedmap.pages.widgets.job_view import curves
from heedmap.pages.widgets.managing import delete_stored, rename_and_delete
from heedmap.pages.widgets.progress import working
from heedmap.pages.widgets.session import link, rerun_with
from heedmap.pages.widgets.text import heading, literal, showing_errors, warn
from heedmap.pages.widgets.topics import topic_table
from heedmap.workspace import transfer
from heedmap.workspace.models import MODELS, StoredModel, add_from_hub, import_packed, packed_model
from heedmap.workspace.policy import check_source


def show() -> None:
    st.subheader("Models", anchor=False)
    models = available_models()
    listed, card = st.columns(2, gap="large")
    with listed:
        table = st.container()
        _damaged(models)
        if all(each.starter for each in models.values()):
            st.info("These are the starter models. Train your own on the Train page, or import one.")
        if access.may_change("Adding a model"):
            _import()
            _add()
    with card:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            model = pick_model(models)
            link("Evaluate", "evaluate", {}, "to_evaluate")
            packed = partial(packed_model, model.id)
            st.download_button("Export", packed, model.name + transfer.SUFFIX, "application/zip", on_click="ignore")
            if not model.starter:
                rename_and_delete(MODELS, model)
        with table:
            _table(list(models.values()), model)
        st.table({name: literal(fact) for name, fact in model.facts().items()}, border="horizontal")
        if model.card.history:
            curves(model.card.history, "card")
        warn(model.card.notices)
        if issubclass(model_class(model.family), OffersTopics):
            heading("Its topics")
            topic_table(topics(loaded(model)), "Weight")


def _damaged(models: dict[str, StoredModel]) -> None:
    for item in MODELS.own().values():
        if item.name not in models:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(literal(f"{item.name} cannot be read."), width="stretch")
                delete_stored(MODELS, item, {})


def _table(models: list[StoredModel], current: StoredModel) -> None:
    """A table keeps its tick by row number, so it gets a new key whenever that could mean another model."""
    key = f"model_table/{digest(current.id, [each.id for each in models], st.session_state.get('ticks'))}"

    def choose() -> None:
        for row in st.session_state[key].selection.rows:
            st.session_state.update(model=models[row].id, ticks=st.session_state.get("ticks", 0) + 1)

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
        key=key,
        on_select=choose,
        selection_mode="single-row-required",
        selection_default={"selection": {"rows": [models.index(current)]}},
    )


def _import() -> None:
    heading("Import a model")
    with st.form("import", clear_on_submit=True, border=False):
        file = st.file_uploader("A file that Heedmap exported", [transfer.SUFFIX])
        if st.form_submit_button("Import") and file:
            with showing_errors(), st.spinner("Checking the model"):
                name = import_packed(io.BytesIO(file.getvalue()), file.name)
                rerun_with({"model": MODELS.get(name).id, "toast": f"Imported {name}."})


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
            check_source(source)
            added = add_from_hub(source, long_texts=long_texts, classes=classes, progress=progress)
            rerun_with({"model": added.id, "toast": f"Added {added.name}."})
