"""The Faithfulness page: which method to believe for one model, over a dataset."""

import json

import streamlit as st

from heedmap.core.explain.faithfulness import RANDOM
from heedmap.core.explain.methods import methods_of, usual_methods
from heedmap.core.render.wording import MEASURES
from heedmap.explaining.faithfulness import DOCUMENTS, Study, faithfulness
from heedmap.models import model_class
from heedmap.pages.explain.choices import Panel
from heedmap.pages.widgets.charts import deletion_chart, interval_chart
from heedmap.pages.widgets.inputs.dataset_picker import corpus_of, pick_dataset
from heedmap.pages.widgets.inputs.model_picker import available_models, loaded, pick_model
from heedmap.pages.widgets.progress import working
from heedmap.pages.widgets.text import heading, warn


def show() -> None:
    st.subheader("Which explanations are faithful to this model?", anchor=False)
    st.caption(
        f"Each method's top words are deleted from many test texts, and the model reads what is left. {MEASURES}"
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = pick_model(available_models())
        dataset = pick_dataset(model)
        documents = st.number_input("Texts to draw", 2, 1_000, DOCUMENTS, key="documents", persist_state="session")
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
        run = st.button("Measure", type="primary", disabled=not methods)

    if run:
        with working("Stay on this page") as progress:
            study = faithfulness(loaded(model), corpus_of(dataset), methods, documents, progress=progress)
        st.session_state["study"] = study, titles
    if "study" in st.session_state:
        _results(*st.session_state["study"])
    else:
        st.info("Nothing is measured yet. Press Measure; a text takes about a second.")


def _results(study: Study, titles: dict[str, str]) -> None:
    titles = titles | {RANDOM: RANDOM}
    heading(f"{study.model} on {study.documents:,} texts of {study.dataset}")
    warn(study.notices)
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
