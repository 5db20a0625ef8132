"""Deciding on labels one row at a time, by keyboard too, with the evidence beside each."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from heedmap.auditing.label_errors import half_of, witness
from heedmap.core.errors import HeedmapError
from heedmap.core.explain.methods import explain_document, methods_of
from heedmap.core.model.classifier import Model
from heedmap.core.model.task import LabelSet, members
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
_DISPUTED = 2  # labels of one row whose evidence is shown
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
    opens = "" not in corpus.labels  # Explain does not list unlabelled rows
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
    return change.kind if change.kind in ("dropped", "kept") else str(change.after)


def _card(
    case: Case,
    corpus: Corpus,
    describe: Callable[[Case], str],
    draft: dict[int, Change],
    cursor: str,
    model: Model | None,
) -> None:
    dataset, place, text = str(corpus.id), corpus.places[case.row], corpus.texts[case.row]
    decided = [each.after for each in draft.values() if each.after is not None]
    classes = sorted({*corpus.classes, *(label for each in decided for label in members(each))})
    several = corpus.multi_label or any(isinstance(each, LabelSet) for each in decided)
    key, moved_on = f"{cursor}/{place}", {cursor: (place, False)}

    def decide(label: Any) -> None:
        drafts.decide(dataset, Change(place, case.id, case.label, label), draft.get(place))

    def offer(title: str, label: Any, shortcut: str, **more: str) -> None:
        action(literal(title), f"{key}/{shortcut}", partial(decide, label), moved_on, shortcut=shortcut, **more)

    with st.container(border=True, key="deciding", gap="xsmall"):
        row_heading(describe(case), corpus, case.row)
        cut = f"\n\u2026 and {len(text) - _SHOWN:,} more characters" * (len(text) > _SHOWN)
        st.container(height=130 if len(text) > 400 else "content", border=False).text(text[:_SHOWN] + cut)
        _evidence(case, corpus, model)
        if not (classes or several):  # the first decision settles it
            several = st.toggle("A text may have several labels", key=f"{cursor}/several")
        with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
            if case.predicted not in ("", case.label):
                offer(f"Accept {_proposal(case)}", case.predicted, "A", type="primary")
            if case.label != "":
                offer(f"Keep {snippet(str(case.label), 25)}", case.label, "K")
            if several:
                start = draft[place].after if place in draft else case.label
                _pick_several(members(start or ()), classes, key, lambda new: attempt(partial(decide, new), moved_on))
            else:
                for number, label in enumerate(classes if len(classes) <= _KEYED else (), 1):
                    if label not in (case.predicted, case.label):
                        offer(snippet(label, 25), label, str(number))
                _pick_one(classes, key, lambda new: attempt(partial(decide, new), moved_on))
            offer("Drop the row", None, "D")
            st.button("Skip", key=f"{key}/skip", shortcut="S", on_click=st.session_state.update, args=(moved_on,))


def _proposal(case: Case) -> str:
    """Of several labels only what changes, which a cut would hide."""
    if not isinstance(case.label, LabelSet):
        return snippet(str(case.predicted), 25)
    sides = {"with": set(case.predicted) - set(case.label), "without": set(case.label) - set(case.predicted)}
    return " and ".join(f"{side} {snippet(str(LabelSet(labels)), 25)}" for side, labels in sides.items() if labels)


def _disputed(case: Case) -> list[str]:
    return sorted(set(members(case.predicted)) ^ set(members(case.label or ())))


def _pick_one(classes: list[str], key: str, decide: Callable[[str], None]) -> None:
    def picked() -> None:
        if label := (st.session_state[f"{key}/other"] or "").strip():
            decide(as_class(label, classes))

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


def _pick_several(start: Sequence[str], classes: list[str], key: str, decide: Callable[[LabelSet], None]) -> None:
    """A box of labels, which the number keys fill and empty too."""
    state, box = st.session_state, f"{key}/labels"
    state.setdefault(box, list(start))

    def switch(label: str) -> None:
        state[box] = sorted(set(state[box]) ^ {label})

    def give() -> None:
        decide(LabelSet(as_class(label, classes) for label in state[box] if label.strip()))

    for number, label in enumerate(classes if len(classes) <= _KEYED else (), 1):
        title = literal(snippet(label, 25))
        st.button(title, key=f"{key}/{number}", shortcut=str(number), on_click=switch, args=(label,))
    options = {"accept_new_options": True, "label_visibility": "collapsed", "width": 300}
    st.multiselect("Its labels", classes, placeholder="No label", key=box, **options)  # type: ignore[call-overload]
    st.button("Give these", key=f"{key}/give", shortcut="G", on_click=give)


def _evidence(case: Case, corpus: Corpus, model: Model | None) -> None:
    """By the model itself where that takes one pass, and else by a TF-IDF model that never saw the row."""
    document = Document(corpus.texts[case.row])
    if isinstance(case.predicted, LabelSet):
        questions = [(label, None) for label in _disputed(case)[:_DISPUTED]]
    else:
        questions = [(case.predicted, None if case.label in ("", case.predicted) else case.label)] * bool(
            case.predicted
        )
    if not (questions and document.tokens):
        return
    own = model if model and "evidence" in methods_of(type(model)) else None
    try:
        judge = own or _witness((corpus.id, hash((*corpus.ids, *corpus.labels))), half_of(document.text), corpus)
        for label, rival in questions:
            show_phrases(explain_document(judge, document, "evidence", label, against=rival), with_sum=False)
    except HeedmapError as error:
        st.caption(
            literal(f"There is no evidence to show. {error.cause if own else 'These classes have too few labels.'}")
        )


@st.cache_resource(max_entries=4, show_spinner="Looking for the evidence")
def _witness(dataset: tuple[object, ...], half: int, _corpus: Corpus) -> Model:
    return witness(_corpus, half)
