"""Where the document comes from: an example, pasted text or a file."""

from dataclasses import dataclass
from itertools import zip_longest

import streamlit as st

from heedmap.core.document import MAX_CHARACTERS
from heedmap.core.errors import HeedmapError
from heedmap.data.corpus import Corpus
from heedmap.data.documents import DOCUMENT_SUFFIXES, FileText, extract_text
from heedmap.data.sources import EXAMPLE_CORPUS, read_corpus
from heedmap.pages.widgets.text import literal

_EXAMPLE, _PASTE, _UPLOAD = "Example", "Paste text", "Upload a file"


@dataclass
class Upload:
    """Kept in the session, because the uploader forgets its file on a visit to another page."""

    name: str
    content: bytes
    read: tuple[str, FileText] | None = None  # with the encoding that was used


def document_input() -> str | None:
    """The text, or None while no file is chosen."""
    source = st.segmented_control(
        "Document",
        [_EXAMPLE, _PASTE, _UPLOAD],
        default=_EXAMPLE,
        required=True,
        key="source",
        persist_state="session",
        label_visibility="collapsed",
    )
    return {_EXAMPLE: _example, _PASTE: _pasted, _UPLOAD: _uploaded}[source]()


@st.cache_resource(show_spinner=False)
def _examples() -> Corpus:
    """The test passages, the eras taking turns, newest first."""
    test = read_corpus(EXAMPLE_CORPUS).test_part()
    eras = sorted(set(test.labels), reverse=True)
    by_era = [[row for row, label in enumerate(test.labels) if label == era] for era in eras]
    return test.select([row for turn in zip_longest(*by_era) for row in turn if row is not None])


def _example() -> str:
    examples = _examples()
    row = st.selectbox(
        "A State of the Union passage that the starter models never saw in training",
        range(len(examples)),
        format_func=lambda row: f"{examples.ids[row]} (true class: {examples.labels[row]})",
        key="example",
        persist_state="session",
    )
    return examples.texts[row]


def _pasted() -> str:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # No max_chars: Streamlit would cut a longer text without a word.
        text = st.text_area(
            "Your document",
            placeholder=f"Paste up to {MAX_CHARACTERS:,} characters.",
            height=110,
            key="pasted",
            persist_state="session",
            label_visibility="collapsed",
        )
        st.button("Explain", type="primary")  # leaving the box for the button is what sends the text
    return text


def _uploaded() -> str | None:
    upload = keep_upload("document", "Your document", DOCUMENT_SUFFIXES)
    if upload is None:
        return None
    encoding = encoding_input("document") if upload.name.lower().endswith((".txt", ".md")) else ""
    if upload.read is None or upload.read[0] != encoding:
        upload.read = encoding, extract_text(upload.content, upload.name, encoding or None)
    if not upload.read[1].text.strip():
        raise HeedmapError(f"{upload.name} has no text in it. Choose another file.")
    for notice in upload.read[1].notices:
        st.warning(literal(notice))
    return upload.read[1].text


def keep_upload(key: str, label: str, suffixes: tuple[str, ...]) -> Upload | None:
    def remember() -> None:
        file = st.session_state[f"{key}_file"]
        st.session_state[f"{key}_upload"] = file and Upload(file.name, file.getvalue())

    shown = st.file_uploader(label, list(suffixes), key=f"{key}_file", on_change=remember, label_visibility="collapsed")
    upload: Upload | None = st.session_state.get(f"{key}_upload")
    if upload and not shown:
        st.caption(literal(f"Still using {upload.name}"))
    return upload


def encoding_input(key: str) -> str:
    label, hint = "Encoding, if letters look wrong", "Detected; or name one, such as cp1252"
    return st.text_input(label, placeholder=hint, key=f"{key}_encoding", persist_state="session").strip()
