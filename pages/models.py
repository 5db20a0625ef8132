"""The Models page: each model's card, and moving models in and out."""

import io
from functools import partial
from pathlib import Path

import streamlit as st

from heedmap import transfer
from heedmap.core.wording import duration, file_size
from heedmap.pages.widgets.job_view import curves
from heedmap.pages.widgets.managing import rename_and_delete
from heedmap.pages.widgets.model_picker import available_models, pick_model
from heedmap.pages.widgets.session import link, rerun_with
from heedmap.pages.widgets.text import heading, literal, showing_errors, warn
from heedmap.workspace import MODELS, StoredModel


def show() -> None:
    st.subheader("Models", anchor=False)
    models = available_models()
    listed, card = st.columns(2, gap="large")
    with listed:
        _table(list(models.values()))
        if all(each.starter for each in models.values()):
            st.info("These are the starter models. Train your own on the Train page, or import one.")
        _import()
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


def _table(models: list[StoredModel]) -> None:
    def choose() -> None:
        for row in st.session_state["model_table"].selection.rows:
            st.session_state["model"] = models[row].name

    st.dataframe(
        [
            {
                "Model": each.name,
                "Family": each.family,
                "Dataset": each.card.dataset or "",
                "Test accuracy": each.card.scores.get("test_accuracy"),
                "Training": duration(each.card.seconds),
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
