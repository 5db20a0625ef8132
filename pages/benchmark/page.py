"""The Benchmark page: run a grid of datasets and models, and read its leaderboard."""

from functools import partial
from typing import Any

import streamlit as st

from heedmap import jobs
from heedmap.benchmarking.results import opening, records, tables
from heedmap.benchmarking.results.leaderboard import Leaderboard, Row
from heedmap.evaluating.comparison import MOST_MODELS
from heedmap.pages import access
from heedmap.pages.benchmark.charts import cost_chart, overview_chart
from heedmap.pages.benchmark.form import benchmark_form
from heedmap.pages.widgets.document_list import ON_DATASET
from heedmap.pages.widgets.job_view import job_line
from heedmap.pages.widgets.session import open_tab, pick, redraw_page, rerun_with
from heedmap.pages.widgets.text import literal, showing_errors, warn

_TITLES = {".csv": "CSV", ".json": "JSON", ".md": "Markdown", ".tex": "LaTeX"}
_VIEWS = ("Leaderboard", "Accuracy and cost", "All datasets")
_WIDEST_COLUMN = 120  # letters; a double click shows a longer value


def show() -> None:
    st.subheader("Benchmark", anchor=False)
    with st.container(border=True), showing_errors():
        if access.may_change("Running a benchmark"):
            benchmark_form()
    _follow_jobs()
    titles = records.run_titles()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        board = Leaderboard(records.read_run(pick("Results", list(titles), "benchmark", format_func=titles.get)))
        view = open_tab(_VIEWS, "benchmark_view")
        _actions(board)
    if board.run.note:
        st.caption(literal(board.run.note))
    if view == "All datasets":
        overview_chart(board.rows, list(dict.fromkeys(line.model for line in board.run.lines)))
        _caveats(board.rows)
    else:
        dataset = pick("Results on", [each.name for each in board.run.datasets], "benchmark_dataset", width=330)
        rows = [row for row in board.rows if row.dataset == dataset]
        (_leaderboard if view == "Leaderboard" else _costs)(board, rows)
        _caveats(rows)
        warn(f"{row.model} failed: {error}" for row in rows for error in row.errors)
        st.caption(literal(" ".join([*rows[0].data.notices, *tables.citations(rows)])))
    with st.expander("Hardware, and the command that repeats it"):
        st.text("\n".join(board.hardware) or "No cell has ended yet.")
        st.code("\n".join(board.run.commands), language="shell", wrap_lines=True)


def _follow_jobs() -> None:
    """Redraws the page whenever a cell ends, and opens the results of the benchmark that this tab started."""

    def listed() -> list[jobs.Job]:
        found = [job for job in jobs.all_jobs() if job.kind == "benchmark"]
        return [job for job in found if job.active or (job is found[0] and job.status != "done")]

    def marks(found: list[jobs.Job]) -> list[tuple[object, ...]]:
        return [(job.id, job.status, job.done, job.result.get("benchmark")) for job in found]

    drawn, state = listed(), st.session_state
    for job in jobs.all_jobs():
        if job.id == state.get("benchmark_job") and job.result.get("benchmark") in records.listed_runs():
            state.update(benchmark=job.result["benchmark"], benchmark_job=None)

    @st.fragment(run_every=1.0 if any(job.active for job in drawn) else None)
    def redraw() -> None:
        if marks(found := listed()) != marks(drawn):
            redraw_page()
        for job in found:
            job_line(job)

    redraw()


def _actions(board: Leaderboard) -> None:
    with st.popover("Download"):
        for suffix, title in _TITLES.items():
            content = partial(tables.exported, board, suffix)
            st.download_button(title, content, f"benchmark{suffix}", "text/plain", on_click="ignore", width="stretch")
    if board.run.id in records.listed_runs() and not access.policy().read_only:
        with st.popover("Delete"):
            if st.button("Delete these results for good", type="primary"):
                records.delete_run(board.run.id)
                st.rerun()


def _leaderboard(board: Leaderboard, rows: list[Row]) -> None:
    cells = [{title: value for title, value in each.items() if title != "Dataset"} for each in tables.shown(rows)]
    for sentence in (concluded := board.conclusions(rows[0].dataset)):
        st.markdown(f":material/balance: **{literal(sentence)}**")
    ended, total = sum(len(row.results) for row in rows), sum(len(row.line.cells) for row in rows)
    st.dataframe(
        cells,
        height="content",
        # Left to itself, a table keeps the widths of the last one in its place, and cuts off longer values.
        column_config={title: _fitted_column(title, [each[title] for each in cells]) for title in cells[0]},
    )
    meanings = "A cell is one model trained on one fold with one seed. Unread is the share of words past its limit."
    st.caption(literal(f"{ended:,} of {total:,} cells have ended. {tables.legend(rows)} {meanings}"))
    scored = {row.model: row for row in rows if row.scored}
    if not scored:
        return
    key = f"benchmark_rows/{board.run.id}/{rows[0].dataset}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        offered = [line.model for line in board.run.lines if line.dataset == rows[0].dataset]
        names = st.multiselect(
            "Rows to look into",
            offered,
            max_selections=MOST_MODELS,
            placeholder="One to evaluate, or several to compare",
            key=key,
            persist_state="session",
        )
        chosen = [scored[name] for name in names if name in scored]
        ready = bool(chosen) and all(map(opening.has_model, chosen)) and not access.policy().read_only
        evaluate = st.button("Open in Evaluate", disabled=not ready or len(chosen) > 1)
        compare = st.button("Open in Compare", disabled=not ready or len(chosen) < 2)
    for other in [] if concluded else chosen[1:]:
        with showing_errors():
            st.markdown(f"**{literal(' '.join(board.verdicts(other.dataset, chosen[0].model, other.model)))}**")
    if absent := [row.line.command for row in chosen if not opening.has_model(row)]:
        st.caption("The models behind these results are not in this workspace. To open them, run them here first:")
        st.code("\n".join(absent), language="shell", wrap_lines=True)
    if evaluate or compare:
        with showing_errors(), st.spinner("Keeping the models in the workspace"):
            models, datasets = zip(*(opening.keep_row(board.run, row) for row in chosen), strict=True)
            state = {"model": models[0], "dataset": datasets[0], "dataset_follows": models[0], "compared": list(models)}
            rerun_with(
                state | {"compare_view": ON_DATASET, "evaluate_view": None}, "evaluate" if evaluate else "compare"
            )


def _fitted_column(title: str, values: list[str]) -> Any:
    letters = min(max(map(len, [title, *values])), _WIDEST_COLUMN)
    return st.column_config.TextColumn(width=round(6.4 * letters) + 22, pinned=title == "Model")


def _costs(board: Leaderboard, rows: list[Row]) -> None:
    if not any(row.scored for row in rows):
        st.info("No cell of this dataset has a result yet.")
        return
    training, inference = st.columns(2, gap="large")
    with training:
        cost_chart(rows, "training_seconds", "Seconds of training")
    with inference:
        cost_chart(rows, "inference_seconds", "Milliseconds a text", 1_000)


def _caveats(rows: list[Row]) -> None:
    if found := tables.caveats(rows):
        st.text("\n".join(found))
