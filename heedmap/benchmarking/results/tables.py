"""A leaderboard for people, and as CSV, JSON, Markdown and LaTeX."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from heedmap.benchmarking.results.leaderboard import BEST, WORSE, Leaderboard, Row
from heedmap.benchmarking.results.published import CITATIONS
from heedmap.core.errors import unknown_name
from heedmap.core.render.exports import rows_as_csv
from heedmap.core.render.wording import duration, encodable, file_size

LEGEND = (
    "Accuracy is in percent, with its 95% interval; SD is over folds and seeds. A model is worse when a paired test "
    "against its dataset's best says so (p < 0.05, Holm's correction). The column 'A text' is the time to label one."
)
_GAIN = "Gain: "
_GAIN_LEGEND = (
    "A method's gain is how much further the probability falls without its top words than without as many random "
    "ones: the higher, the more faithful."
)
_MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "macro_f1": ("Macro F1", lambda value: f"{100 * value:.1f}"),
    "training_seconds": ("Training", lambda value: f"{value:.1f} s" if value < 10 else duration(value)),
    "inference_seconds": ("A text", lambda value: f"{1000 * value:,.{int(value < 0.01)}f} ms"),
    "peak_ram_bytes": ("Peak RAM", lambda value: f"{value / 1e9:.1f} GB"),
    "peak_gpu_bytes": ("Peak GPU", lambda value: f"{value / 1e9:.1f} GB"),
    "model_bytes": ("Size", lambda value: file_size(round(value))),
    "unread": ("Unread", "{:.0%}".format),
}
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}


def legend(rows: list[Row]) -> str:
    return f"{LEGEND} {_GAIN_LEGEND}" if any(row.gains for row in rows) else LEGEND


def shown(rows: list[Row]) -> list[dict[str, str]]:
    """As text, without the columns that no row fills."""
    found = list(map(_shown, rows))
    order = ["Dataset", "Model", "Accuracy", "SD", "Against the best"]
    order += dict.fromkeys(title for each in found for title in each if title.startswith(_GAIN))
    order += [title for title, _ in _MEASURES.values()]
    titles = [
        title for title in (*order, "Protocol", "Stand-in", "Published") if any(each.get(title) for each in found)
    ]
    return [{title: each.get(title, "") for title in titles} for each in found]


def _shown(row: Row) -> dict[str, str]:
    accuracy = (
        "{:.1f} ({:.1f} to {:.1f})".format(*(100 * each for each in row.accuracy)) if row.accuracy else row.status
    )
    if row.accuracy and row.status != "done":
        accuracy += f", from {len(row.scored)} of {len(row.line.cells)} cells"
    cells = {
        "Dataset": row.dataset,
        "Model": row.model,
        "Accuracy": accuracy,
        "SD": "" if row.spread is None else f"{100 * row.spread:.1f}",
        "Against the best": row.standing,
        "Protocol": row.protocol,
        "Stand-in": row.stand_in,
        "Published": "; ".join(map(str, row.published)),
    }
    cells |= {_GAIN + method: "{:.2f} ({:.2f} to {:.2f})".format(*gain) for method, gain in row.faithfulness.items()}
    return cells | {
        title: show(row.measures[name]) for name, (title, show) in _MEASURES.items() if name in row.measures
    }


def caveats(rows: list[Row]) -> list[str]:
    """What a chart leaves unsaid: stand-ins, and rows that were tested on fewer texts than their dataset's others."""
    found: dict[str, dict[str, None]] = {}
    most = {row.dataset: row.tested_texts for row in sorted(rows, key=lambda row: row.tested_texts)}
    for row in rows:
        if row.stand_in:
            found.setdefault(row.stand_in, {})[row.model] = None
        if row.status == "done" and row.tested_texts < most[row.dataset]:
            found.setdefault(f"on {row.dataset}, only {row.protocol}.", {})[row.model] = None
    return [f"{', '.join(models)}: {caveat}" for caveat, models in found.items()]


def citations(rows: list[Row]) -> list[str]:
    papers = {each.paper for row in rows for each in row.published}
    return [f"{paper}: {source}." for paper, source in CITATIONS.items() if paper in papers]


def as_csv(board: Leaderboard) -> str:
    rows = [
        row.to_dict()
        | {"errors": " ".join(row.errors), "published": "; ".join(map(str, row.published)), "cells": len(row.scored)}
        for row in board.rows
    ]
    names = list(dict.fromkeys(name for row in rows for name in row))
    return rows_as_csv([names, *(["" if row.get(name) is None else row[name] for name in names] for row in rows)])


def as_json(board: Leaderboard) -> str:
    return json.dumps(board.to_list(), allow_nan=False)


def markdown_table(rows: list[dict[str, str]]) -> str:
    lines = [
        list(map(_markdown, rows[0])),
        ["---"] * len(rows[0]),
        *(list(map(_markdown, row.values())) for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def as_markdown(board: Leaderboard) -> str:
    notes = map(
        _markdown,
        [
            *board.conclusions(),
            legend(board.rows),
            *board.notices,
            *citations(board.rows),
            *board.hardware,
            board.run.note,
        ],
    )
    commands = "\n".join(f"    {line}" for each in board.run.commands for line in each.splitlines())
    return "\n\n".join([markdown_table(shown(board.rows)), *filter(None, notes), commands]) + "\n"


def as_latex(board: Leaderboard) -> str:
    """For booktabs. What would make the table too wide goes into notes beneath it."""
    notes: dict[str, str] = {}

    def marked(text: str, *remarks: str) -> str:
        marks = [notes.setdefault(each, str(len(notes) + 1)) for each in remarks if each]
        return _latex(text) + rf"\textsuperscript{{{','.join(marks)}}}" * bool(marks)

    cells = shown(board.rows)
    titles = [
        title for title in cells[0] if title in ("Accuracy", "SD", "Macro F1", "Training", "A text") or ":" in title
    ]
    quoted = "Published" in cells[0]
    header = ["Dataset", "Model", *map(_latex, titles), *["Published"] * quoted]
    body, protocols = [], {row.protocol for row in board.rows}
    shared = protocols.pop() if len(protocols) == 1 else ""  # the caption says it once
    for row, each in zip(board.rows, cells, strict=True):
        values = [_latex(each[title]) for title in titles]
        values[0] = {BEST: rf"\textbf{{{values[0]}}}", WORSE: rf"{values[0]}$^\dagger$"}.get(row.standing, values[0])
        names = [_latex(row.dataset), marked(row.model, "" if shared else row.protocol, row.stand_in)]
        papers = (
            marked(f"{it.percent:.2f}", it.paper, it.not_comparable and f"not comparable: {it.not_comparable}")
            for it in row.published
        )
        body.append([*names, *values, *[", ".join(papers)] * quoted])
    sentences = [*board.conclusions(), *[f"Protocol: {shared}."] * bool(shared), legend(board.rows).replace(" '", " `")]
    caption = _latex(" ".join(sentences))
    caption += " The best is bold." + r" $\dagger$ marks worse." * any(row.standing == WORSE for row in board.rows)
    lines = [
        *(f"% {line}" for each in [*board.run.commands, *board.hardware] for line in each.splitlines()),
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        rf"\caption{{{caption}}}\label{{tab:heedmap-{board.run.id}}}",
        rf"\resizebox{{\linewidth}}{{!}}{{\begin{{tabular}}{{ll{'r' * (len(header) - 2)}}}",
        r"\toprule",
        " & ".join(header) + r" \\ \midrule",
        *(" & ".join(each) + r" \\" for each in body),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\footnotesize "
        + " ".join(rf"\textsuperscript{{{mark}}}{_latex(note.rstrip('.'))}." for note, mark in notes.items()),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


FORMATS = {".csv": as_csv, ".json": as_json, ".md": as_markdown, ".tex": as_latex}


def suffix_of(file: str | Path) -> str:
    if (suffix := Path(file).suffix.lower()) not in FORMATS:
        raise unknown_name("kind of table", suffix, FORMATS)
    return suffix


def exported(board: Leaderboard, suffix: str) -> bytes:
    encoding = "utf-8-sig" if suffix == ".csv" else "utf-8"  # Excel needs the mark
    return encodable(FORMATS[suffix](board)).encode(encoding)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", " ".join(text.split()))


def _latex(text: str) -> str:
    return re.sub(r"[\\~^<>|\[*&%$#_{}]", lambda found: _LATEX.get(found[0], f"\\{found[0]}"), " ".join(text.split()))
