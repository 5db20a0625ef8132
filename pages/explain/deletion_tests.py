"""The numbers behind the verdict on one document."""

import streamlit as st

from heedmap.core.explain.verdict import Check
from heedmap.core.render.wording import MEASURES
from heedmap.pages.widgets.charts import deletion_chart
from heedmap.pages.widgets.text import literal


def show_evidence(check: Check) -> None:
    st.subheader("Should I believe it?", anchor="believe")
    st.caption(
        literal(f"Each method's top words are deleted from the text, and {check.model} reads what is left. {MEASURES}")
    )
    curves, tables = st.columns([5, 6], gap="large")
    with curves:
        deletion_chart({name: (test.whole, *test.without_top) for name, test in check.tests.items()})
    three, two = st.column_config.NumberColumn(format="%.3f"), st.column_config.NumberColumn(format="%.2f", width=105)
    curves.dataframe(
        [
            {"Ranking": name, "Comprehensiveness": test.comprehensiveness, "Sufficiency": test.sufficiency}
            for name, test in check.tests.items()
        ],
        column_config={"Comprehensiveness": three, "Sufficiency": three},
        row_height=28,
    )
    if check.agreements:
        tables.caption("Do the methods agree? 1 is the same order of words, and 0 is no relation.")
        tables.dataframe(
            [
                {
                    "Method": each.first,
                    "Compared with": each.second,
                    "Rank correlation": each.spearman,
                    "Top 10% shared": each.top_overlap,
                }
                for each in check.agreements
            ],
            column_config={"Rank correlation": two, "Top 10% shared": two},
            row_height=28,
        )
