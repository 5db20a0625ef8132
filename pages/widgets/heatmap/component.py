"""The side-by-side heatmaps. The browser gets the text as data, never as markup."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import streamlit as st
from numpy.typing import ArrayLike

from heedmap.core.explain.explanation import Explanation, heaviest_first, top_term_totals, top_word_places
from heedmap.core.render import palette
from heedmap.core.render.wording import diagnostics_line, prediction_line, question
from heedmap.core.text.document import Document

KEY = "heatmap"
_TOP_WORDS, _TOP_SENTENCES = 10, 3
_HERE = Path(__file__).parent
# One module to the browser; the parts share its scope.
_SCRIPT = "\n".join((_HERE / f"{part}.js").read_text("utf-8") for part in ("data", "panels", "text", "view"))
_STYLE = (_HERE / "style.css").read_text("utf-8")


class Heading(NamedTuple):
    id: str
    title: str
    model: str
    prediction: str | None = None  # in place of the explanation's own


def heatmap(
    document: Document,
    panels: list[tuple[Heading, Explanation | None]],
    removed: tuple[int, ...],
    on_strike: Callable[[list[int]], None],
) -> None:
    """`on_strike` gets the places of all the words that the user has struck out."""
    data = heatmap_data(document, panels) | {"removed": list(removed)}

    def strike() -> None:
        message = st.session_state[KEY].get("strike")
        if message and message["document"] == data["document"]:
            on_strike([word for word in message["words"] if word in range(len(document.tokens))])

    # Registered on each run: a registration belongs to one runtime, and this module can outlive that.
    component = st.components.v2.component("heedmap_heatmap", js=_SCRIPT, css=_STYLE)
    component(key=KEY, data=data, on_strike_change=strike)


def heatmap_data(document: Document, panels: list[tuple[Heading, Explanation | None]]) -> dict[str, Any]:
    # JavaScript counts a character beyond U+FFFF as two.
    points = np.frombuffer(document.text.encode("utf-32-le", "surrogatepass"), "<u4")
    utf16 = np.concatenate([[0], np.cumsum(1 + (points > 0xFFFF))])
    return {
        "document": str(hash(document.text)),
        "text": document.text,
        "wordSpans": _packed(utf16[document.word_spans], "<i4"),
        "sentenceSpans": _packed(utf16[document.sentence_spans], "<i4"),
        "firstWords": _packed(np.concatenate([[0], np.cumsum(document.sentence_lengths)]), "<i4"),
        "palette": {
            "for": palette.FOR,
            "against": palette.AGAINST,
            "unsigned": palette.UNSIGNED,
            "strongest": palette.STRONGEST,
        },
        "panels": [
            (_weights(found) if found else {}) | {name: value for name, value in heading._asdict().items() if value}
            for heading, found in panels
        ],
    }


def _weights(explanation: Explanation) -> dict[str, Any]:
    reading = explanation.reading
    return {
        "prediction": prediction_line(explanation),
        "question": question(explanation),
        "diagnostics": diagnostics_line(explanation),
        "notices": explanation.finding.notices,
        "status": _packed(reading.unread + 2 * reading.unknown, "u1"),
        "unread": int(reading.unread.sum()),
        "unknown": int(reading.unknown.sum()),
        "layers": [
            {
                "name": name,
                "meaning": layer.meaning,
                "signed": layer.signed,
                "sharesSentence": layer.within_sentence is not None,
                "fullAt": palette.full_colour_at(layer.words),
                "words": _packed(layer.words, "<f4"),
                "sentences": _packed(layer.sentences, "<f4"),
                "topWords": top_word_places(explanation.document, layer, _TOP_WORDS),
                # Totals without a direction would only put "the" first.
                "topTerms": top_term_totals(explanation.document, layer, _TOP_WORDS) if layer.signed else [],
                "topSentences": heaviest_first(layer.sentences)[:_TOP_SENTENCES],
            }
            for name, layer in explanation.finding.layers.items()
        ],
    }


def _packed(values: ArrayLike, dtype: str) -> str:
    """A fifth of the size of the same numbers in JSON, and no parsing."""
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()
