"""Deciding on labels one row at a time, by keyboard too, with the evidence beside each."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from heedmap.auditing.label_errors import half_of, witness
from heedmap.core.errors import HeedmapError
from heedmap.core.explain.methods import explain_document, methods_of
from heedmap.core.model.classifier import Model
from heedmap.core.render.wording import snippet
from heedmap.core.text.document import Document
from heedmap.data.corpus import Corpus
from heedmap.data.revisions import Change
from heedmap.evaluating.evaluation import Case
from heedmap.pages.widgets.document_list import filtered, open_buttons, paged_list, row_heading
from heedmap.pages.widgets.phrases import show_phrases
from heedmap.pages.widgets.session import action, attempt
from heedmap.pages.widgets.text import literal
from heedmap.workspace import drafts
from heedmap.workspace.policy import policy
from heedmap.workspace.store import is_id
from heedmap.workspace.versions import as_class

_SHOWN = 20_000  # characters of the row's text
_KEYED = 9  # classes that have a number key


def is_editable(corpus: Corpus) -> bool:
    return is_id(corpus.id) and not policy().read_only


def label_editor(
    cases: Sequence[Case], corpus: Corpus, describe: Callable[[Case], str], key: str, model: Model | None = None
) -> None:
    """A list of rows, under the one that is being decided. A case's `predicted` is the suggestion, if there is one.

    With a `model`, whose mistakes these are, the editor opens only when it is asked for.
    """
    cases = filtered(cases, corpus, key)
    opens = all(corpus.labels)  # Explain does not list unlabelled rows
    if not is_editable(corpus):
        paged_list(cases, corpus, describe, key, lambda case: open_buttons(case, corpus, key) if opens else None)
        return
    state, draft, cursor = st.session_state, drafts.draft_of(str(corpus.id)), f"editing/{key}/{corpus.id}"
    places = [corpus.places[case.row] for case in cases]
    is_open = model is None or cursor in state
    current = _current(places, draft, *state.get(cursor, (None, False))) if is_open else None
    with st.container():
        if current is not None:
            _card(cases[places.index(current)], corpus, describe, draft, cursor, model)
        elif is_open and cases:
            st.success("Every row of this list is decided.")

    def described(case: Case) -> str:
        change = draft.get(corpus.places[case.row])
        return describe(case) + (f" \u2192 {_decision(change)}" if change else "")

    def buttons(case: Case) -> None:
        place = corpus.places[case.row]
        pinned = {cursor: (place, True)}
        st.button("Label", key=f"label/{key}/{place}", disabled=place == current, on_click=state.update, args=(pinned,))
        if opens:
            open_buttons(case, corpus, key)

    paged_list(cases, corpus, described, key, buttons)


def _current(places: list[int], draft: dict[int, Change], at: int | None, pinned: bool) -> int | None:
    """The row that was asked for, or else the first undecided one after the last that was dealt with."""
    if pinned and at in places:
        return at
    start = places.index(at) + 1 if at in places else 0
    return next((place for place in places[start:] + places[:start] if place not in draft), None)


def _decision(change: Change) -> str:
    return "dropped" if change.after is None else "kept" if change.after == change.before else change.after


def _card(
    case: Case,
    corpus: Corpus,
    describe: Callable[[Case], str],
    draft: dict[int, Change],
    cursor: str,
    model: Model | None,
) -> None:
    dataset, place, text = str(corpus.id), corpus.places[case.row], corpus.texts[case.row]
    classes = sorted({*corpus.classes, *filter(None, (each.after for each in draft.values()))})
    key, moved_on = f"{cursor}/{place}", {cursor: (place, False)}

    def decide(label: str | None) -> None:
        drafts.decide(dataset, Change(place, case.id, case.label, label), draft.get(place))

    def offer(title: str, label: str | None, shortcut: str, **more: str) -> None:
        action(literal(title), f"{key}/{shortcut}", partial(decide, label), moved_on, shortcut=shortcut, **more)

    def picked() -> None:
        if label := (st.session_state[f"{key}/other"] or "").strip():
            attempt(partial(decide, as_class(label, classes)), moved_on)

    with st.container(border=True, key="deciding", gap="xsmall"):
        row_heading(describe(case), corpus, case.row)
        cut = f"\n\u2026 and {len(text) - _SHOWN:,} more characters" * (len(text) > _SHOWN)
        st.container(height=130 if len(text) > 400 else "content", border=False).text(text[:_SHOWN] + cut)
        _evidence(case, corpus, model)
        with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
            if case.predicted and case.predicted != case.label:
                offer(f"Accept {snippet(case.predicted, 25)}", case.predicted, "A", type="primary")
            if case.label:
                offer(f"Keep {snippet(case.label, 25)}", case.label, "K")
            for number, label in enumerate(classes if len(classes) <= _KEYED else (), 1):
                if label not in (case.predicted, case.label):
                    offer(snippet(label, 25), label, str(number))
            st.selectbox(
                "Another label",
                classes,
                None,
                placeholder="Another label",
                accept_new_options=True,
                key=f"{key}/other",
                on_change=picked,
                label_visibility="collapsed",
                width=160,
            )
            offer("Drop the row", None, "D")
            st.button("Skip", key=f"{key}/skip", shortcut="S", on_click=st.session_state.update, args=(moved_on,))


def _evidence(case: Case, corpus: Corpus, model: Model | None) -> None:
    """By the model itself where that takes one pass, and else by a TF-IDF model that never saw the row."""
    document = Document(corpus.texts[case.row])
    if not (case.predicted and document.tokens):
        return
    own = model if model and "evidence" in methods_of(type(model)) else None
    try:
        judge = own or _witness((corpus.id, hash((*corpus.ids, *corpus.labels))), half_of(document.text), corpus)
        rival = case.label if case.label and case.label != case.predicted else None
        show_phrases(explain_document(judge, document, "evidence", case.predicted, against=rival), with_sum=False)
    except HeedmapError as error:
        st.caption(
            literal(f"There is no evidence to show. {error.cause if own else 'These classes have too few labels.'}")
        )


@st.cache_resource(max_entries=4, show_spinner="Looking for the evidence")
def _witness(dataset: tuple[object, ...], half: int, _corpus: Corpus) -> Model:
    return witness(_corpus, half)
