"""Topics and remembered training texts, for the models that have them."""

import streamlit as st

from heedmap.core.model.capabilities import OffersNeighbours, OffersTopics
from heedmap.core.model.topics import Topic
from heedmap.core.render.wording import snippet
from heedmap.explaining.topics import own_dataset, similar_texts, topics
from heedmap.pages.widgets.inputs.dataset_picker import corpus_of
from heedmap.pages.widgets.inputs.model_picker import loaded
from heedmap.pages.widgets.session import recall
from heedmap.pages.widgets.text import heading
from heedmap.workspace.models import StoredModel


def show_insights(stored: StoredModel, text: str, label: str, against: str | None) -> None:
    model = loaded(stored)
    if isinstance(model, OffersTopics):
        heading(f"The topics that weigh most for {label}")
        topic_table(topics(model, text, label, against=against), "Part in the score")
    if isinstance(model, OffersNeighbours):
        heading("The nearest training texts")
        name = own_dataset(model)
        similar = recall(
            "similar",
            (stored.revision, name, text),
            lambda: similar_texts(model, text, corpus_of(name) if name else None),
        )
        st.dataframe(
            [
                {
                    "Label": str(each.label),
                    "Similarity": round(each.similarity, 2),
                    "Text": each.text and snippet(each.text),
                }
                for each in similar
            ],
            placeholder="not among your datasets",
        )


def topic_table(topics: list[Topic], weight: str) -> None:
    two_ended = any(each.opposite_words for each in topics)
    st.dataframe(
        [
            {"Topic": each.number, "Class": each.label, weight: round(each.weight, 2), "Words": ", ".join(each.words)}
            | ({"At its other end": ", ".join(each.opposite_words)} if two_ended else {})
            for each in topics
        ]
    )
