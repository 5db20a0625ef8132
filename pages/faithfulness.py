"""The Faithfulness page: which method to believe for one model, over a dataset."""

import json
import tempfile
from pathlib import Path

import streamlit as st

from heedmap.core.explainers import methods_of, usual_methods
from heedmap.core.faithfulness import RANDOM
from heedmap.core.wording import MEASURES
from heedmap.data.corpus import Corpus
from heedmap.data.sources import EXAMPLE_CORPUS, read_corpus
from heedmap.models import model_class
from heedmap.pages.widgets.charts import deletion_chart, interval_chart
from heedmap.pages.widgets.choices import Panel
from heedmap.pages.widgets.document_input import Upload, encoding_input, keep_upload
from heedmap.pages.widgets.model_picker import available_models, loaded, pick_model
from heedmap.pages.widgets.progress import progress_bar
from heedmap.pages.widgets.text import literal
from heedmap.study import DOCUMENTS, Study, faithfulness

_BUILT_IN, _UPLOAD = "State of the Union passages", "Upload a table"


def show() -> None:
    st.subheader("Which explanations are faithful to this model?", anchor=False)
    st.caption(
        f"Each method's top words are deleted from many test texts, and the model reads what is left. {MEASURES}"
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = pick_model(available_models())
        source = st.selectbox("Dataset", [_BUILT_IN, _UPLOAD], key="dataset", persist_state="session")
        documents = st.number_input("Texts to draw", 2, 1_000, DOCUMENTS, key="documents", persist_state="session")
    upload, reading = None, {}
    if source == _UPLOAD:
        st.caption(
            "CSV, TSV or JSONL with a text and a label column. If it has a split column, the test rows are used."
        )
        upload = keep_upload("dataset", "Your dataset", (".csv", ".tsv", ".jsonl", ".gz"))
        with st.container(horizontal=True):
            for role in ("text", "label"):
                key = f"{role}_column"
                reading[key] = st.text_input(
                    f"Name of the {role} column", placeholder=role, key=key, persist_state="session"
                )
            reading["encoding"] = encoding_input("dataset")
    family = model_class(model.family)
    titles = {method: Panel(model, method).title for method in methods_of(family)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        methods = st.pills(
            "Methods",
            list(titles),
            selection_mode="multi",
            default=usual_methods(family),
            format_func=titles.__getitem__,
            key=f"methods/{model.family}",
            persist_state="session",
        )
        run = st.button("Measure", type="primary", disabled=not methods or (source == _UPLOAD and not upload))

    status = st.empty()
    if run:
        progress = progress_bar(status, "Stay on this page")
        try:
            corpus = _read_upload(upload, reading) if upload else read_corpus(EXAMPLE_CORPUS)
            st.session_state["study"] = (
                faithfulness(loaded(model), corpus, methods, documents, progress=progress),
                titles,
            )
        finally:
            status.empty()
    if "study" in st.session_state:
        _results(*st.session_state["study"])
    else:
        st.info("Nothing is measured yet. Press Measure; a text takes about a second.")


def _read_upload(upload: Upload, reading: dict[str, str]) -> Corpus:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, Path(upload.name).name)
        path.write_bytes(upload.content)
        return read_corpus(path, **{name: value for name, value in reading.items() if value})


def _results(study: Study, titles: dict[str, str]) -> None:
    titles = titles | {RANDOM: RANDOM}
    st.markdown(f"##### {literal(f'{study.model} on {study.documents:,} texts of {study.dataset}')}", anchors=False)
    for notice in study.notices:
        st.warning(literal(notice))
    intervals, curves = st.columns(2, gap="large")
    with intervals:
        interval_chart({titles[row.method]: row.comprehensiveness for row in study.faithfulness}, "Comprehensiveness")
    with curves:
        deletion_chart({titles[row.method]: row.curve for row in study.faithfulness})
    st.dataframe(
        [
            {
                "Method": titles[row.method],
                "Comprehensiveness": str(row.comprehensiveness),
                "Sufficiency": str(row.sufficiency),
                "Beats chance": row.beats_chance,
                "Seconds a text": "" if row.seconds is None else f"{row.seconds:.3f}",
            }
            for row in study.faithfulness
        ]
    )
    if study.plausibility:
        st.markdown("##### Plausibility, a different question", anchors=False)
        st.caption(
            f"How well the weights find words that people marked as reasons, in {study.rationale_documents:,} texts. "
            "An explanation can please people and still misstate what the model does."
        )
        interval_chart({titles[name]: score for name, score in study.plausibility.items()}, "Average precision")
    st.download_button("Download (JSON)", json.dumps(study.to_dict()), "faithfulness.json", on_click="ignore")
