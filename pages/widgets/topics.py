"""A table of topics."""

import streamlit as st

from heedmap.core.model.topics import Topic


def topic_table(topics: list[Topic], weight: str) -> None:
    two_ended = any(each.opposite_words for each in topics)
    st.dataframe(
        [
            {"Topic": each.number, "Class": each.label, weight: round(each.weight, 2), "Words": ", ".join(each.words)}
            | ({"At its other end": ", ".join(each.opposite_words)} if two_ended else {})
            for each in topics
        ]
    )
