"""The home page: one document, every method side by side, and whether to believe them."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from heedmap.core.render.exports import as_csv, as_json
from heedmap.core.render.wording import ATTENTION_CAVEAT, percent
from heedmap.explaining.reports import Given, report_on
from heedmap.pages.explain.choices import Choices, choose, choose_panels
from heedmap.pages.explain.deletion_tests import show_evidence
from heedmap.pages.explain.own_views import show_own_views
from heedmap.pages.explain.steps import Steps
from heedmap.pages.widgets.charts import probability_chart
from heedmap.pages.widgets.heatmap import what_if
from heedmap.pages.widgets.heatmap.component import heatmap
from heedmap.pages.widgets.heatmap.what_if import History
from heedmap.pages.widgets.inputs.document_input import given_document
from heedmap.pages.widgets.inputs.model_picker import loaded
from heedmap.pages.widgets.progress import progress_bar
from heedmap.pages.widgets.session import redraw_page
from heedmap.pages.widgets.text import literal, warn
from heedmap.workspace.store import as_name


def show() -> None:
    inputs, prediction = st.columns([3, 2], gap="large")
    document_slot, choices_slot = inputs.container(), inputs.container()
    with choices_slot:
        choices = choose()
    with document_slot:
        given = given_document()
    if not given or not given.text.strip():
        st.info("There is no text yet. Paste or upload a document, or pick an example.")
        return
    history = History.of(given.text)
    with prediction:
        _prediction(history, choices)
    draft, model = history.current, choices.model
    # The panels show the draft with its struck words still in, so by default they explain that text's prediction.
    label = choices.label or str(model.classes[draft.unstruck.probabilities(model).argmax()])

    # Every slot exists on every run: the heatmap would lose its place if what is above it came and went.
    notices = st.container()
    status = st.container(key="verdict").empty()
    toolbar = st.container()
    outcome = st.container(key="outcome").empty()
    with toolbar.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        shown = choose_panels(choices)
        st.space("stretch")
        steps = Steps(draft.document, choices, label, shown)
        editing = what_if.controls(history, model, choices.seed, status)
        _downloads(steps, given)
    with notices:
        _notices(steps, given)
    line = literal(what_if.outcome(history, model, choices.label))
    if history.changed:
        outcome.markdown(f"**{line}**")
    else:
        outcome.caption(f"{line} {ATTENTION_CAVEAT}" if any(panel.method == "attention" for panel in shown) else line)
    if shown:
        heatmap(
            draft.document,
            [(panel.heading, steps.explanation(panel)) for panel in shown],
            draft.removed,
            history.strike,
        )
    else:
        st.info("Every panel is switched off. Switch one on above.")

    with st.container():
        show_own_views(model, draft.unstruck.document.text, label, choices.against)
    check, step = steps.results.check, steps.next_step()
    if check:
        verdict = literal("So far: " * bool(step) + check.verdict)
        status.markdown(f":material/balance: **{verdict}** [See the evidence](#believe)")
        with st.container():
            show_evidence(check)
    else:
        st.empty()  # or the last text's evidence would stay until all the work on this one has ended
    if step and not editing:  # the redraw would close the editor
        step.run(progress_bar(outcome if check and not history.changed else status, step.title))
        redraw_page()


def _prediction(history: History, choices: Choices) -> None:
    model = choices.model
    probabilities = history.current.probabilities(model)
    changed = "With your changes, " if history.changed else ""
    line = f"{changed}{model.name} predicts {model.classes[probabilities.argmax()]} ({percent(probabilities.max())})"
    st.markdown(f"##### {literal(line)}", anchors=False)
    probability_chart(model.classes, probabilities, history.original.probabilities(model) if history.changed else None)


def _notices(steps: Steps, given: Given) -> None:
    """What the models did not read or know. A method's doubts about itself stand in its panel."""
    cautions = given.cautions(loaded(steps.choices.model), steps.document.text)
    models_by_notice: dict[str, dict[str, None]] = {}
    for explanation in steps.finished():
        for notice in explanation.reading.notices():
            models_by_notice.setdefault(notice, {})[explanation.model] = None
    warn([*cautions, *(f"{', '.join(models)}: {notice}" for notice, models in models_by_notice.items())])


def _downloads(steps: Steps, given: Given) -> None:
    explanations, results = steps.finished(), steps.results
    check = results.check if results.checked == explanations else None
    stem = f"heedmap-{as_name(given.name)}" if given.name else "heedmap"
    report = partial(report_on, given, loaded(steps.choices.model), explanations, check)
    files: list[tuple[str, str, str, Callable[[], bytes]]] = [
        ("Report (HTML)", "html", "text/html", report),
        ("Weights (CSV)", "csv", "text/csv", lambda: as_csv(explanations).encode("utf-8-sig")),
        ("Weights (JSON)", "json", "application/json", lambda: as_json(explanations).encode()),
    ]
    with st.popover("Download", disabled=check is None):
        for title, suffix, mime, build in files:
            st.download_button(title, build, f"{stem}.{suffix}", mime, on_click="ignore", width="stretch")
