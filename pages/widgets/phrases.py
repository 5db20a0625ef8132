"""The few phrases for and against a class."""

from html import escape

import numpy as np
import streamlit as st

from heedmap.core.explain.explanation import Explanation, WeightedSpan
from heedmap.core.render.palette import colour
from heedmap.core.render.wording import encodable, question, snippet, sum_line

_PHRASE_LENGTH = 45


def show_phrases(explanation: Explanation | None, *, struck: bool = False, with_sum: bool = True) -> None:
    """Each is a button, to which the heatmap answers by jumping there."""
    if explanation is None:
        st.caption("Looking for the phrases that weigh most…")
        return
    sides = dict(zip(("For", "Against"), explanation.leading_phrases(), strict=True))
    top = max((abs(phrase.weight) for side in sides.values() for phrase in side), default=1)

    def item(phrase: WeightedSpan) -> str:
        sentence = np.searchsorted(explanation.document.sentence_spans[:, 0], phrase.start, "right") - 1
        shade = colour(phrase.weight + np.sign(phrase.weight) * top / 4, 2 * top, True)
        marks = f'data-sentence="{max(sentence, 0)}" style="background:{shade}" title="{_text(snippet(phrase.text))}"'
        words = f"<bdi>{_text(snippet(phrase.text, _PHRASE_LENGTH))}</bdi> <small>{phrase.weight:+.2g}</small>"
        return f"<li><button {marks}>{words}</button></li>"

    named = f" {_text(snippet(str(explanation.label), 12))}" * (explanation.label != explanation.predicted)
    lists = "".join(
        f'<div><b>{side}{named}</b><ul aria-label="Phrases {side.lower()} {_text(explanation.label)}">'
        f"{''.join(map(item, phrases)) or '<li>No phrase stands out.</li>'}</ul></div>"
        for side, phrases in sides.items()
    )
    source = ": ".join(
        filter(None, [f"{question(explanation)} By {explanation.title}", sum_line(explanation) * with_sum])
    )
    source = f"With the struck words still in. {source}" if struck else source
    st.html(f'<section class="phrases">{lists}<p>{_text(source)}.</p></section>')


def _text(value: object) -> str:
    return escape(encodable(str(value)))
