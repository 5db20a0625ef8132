"""From a table to a corpus."""

import json
from collections import Counter
from contextlib import suppress
from typing import Any

from heedmap.core.errors import Cure, HeedmapError
from heedmap.core.model.training_set import MAX_CLASSES
from heedmap.core.text.document import MAX_CHARACTERS, check_length
from heedmap.data.corpus import SPLIT_NAMES, Corpus, Rationale, Split
from heedmap.data.reading.columns import Columns, find_columns
from heedmap.data.reading.table import ReadOptions, Table, as_text

_FEWEST_IDS = 10  # rows; in fewer, every label may well be different


def settled_columns(table: Table, options: ReadOptions) -> Columns:
    columns = find_columns(table, options)
    for question in columns.questions.values():
        raise question
    return columns


def texts_of(table: Table, columns: Columns) -> list[str]:
    """One a row, even if empty. Several columns are joined as paragraphs."""
    parts = [_cells(table, place, "text") for place in columns.places["text"]]
    texts = parts[0] if len(parts) == 1 else ["\n\n".join(filter(str.strip, row)) for row in zip(*parts, strict=True)]
    for row, text in enumerate(texts):
        if len(text) > MAX_CHARACTERS:
            check_length(len(text), f"The text on {table.place(row)} of {table.file}")
    return texts


def to_corpus(table: Table, name: str, options: ReadOptions) -> Corpus:
    columns = settled_columns(table, options)
    places = columns.places

    def column(role: str) -> list[str]:
        return list(map(str.strip, _cells(table, places[role][0], role))) if role in places else [""] * len(table.rows)

    labels, labelled = column("label"), "label" in places
    if labelled:
        _check_labels(labels, table, table.header[places["label"][0]])
    corpus = Corpus(name, left_out=Counter(table.left_out), warnings=(*table.warnings, *columns.guesses))
    if not labelled and options.label_column is None:
        corpus.warnings += (f"{table.file} has no labels, so it can be predicted but not trained on.",)
    corpus.columns = {role: tuple(table.header[place] for place in each) for role, each in places.items()}
    corpus.passed_over = dict(table.passed_over)
    cells = zip(column("id"), texts_of(table, columns), labels, column("split"), column("group"), strict=True)
    for row, (row_id, text, label, split, group) in enumerate(cells):
        marked = table.rows[row][places["rationales"][0]] if "rationales" in places else None
        rationale = _rationale(marked, len(text), table, row) if marked else None
        part = _split(split, table, row)
        corpus.add(row_id or table.place(row), text, label if labelled else None, part, group or None, rationale)
    if not corpus:
        raise HeedmapError(
            " ".join([f"{table.file} has no text with a label.", *corpus.notices()]), "Check its content."
        )
    return corpus.with_merged_labels() if options.merge_labels else corpus


def _cells(table: Table, place: int, role: str) -> list[str]:
    cells = [row[place] for row in table.rows]
    for row, cell in enumerate(cells):
        if not isinstance(cell, str):
            if isinstance(cell, list | dict | bytes):
                raise HeedmapError(
                    f"The {role} on {table.place(row)} of {table.file} is a list, an object or raw bytes.",
                    "Give one plain value a row.",
                )
            cells[row] = as_text(cell)
    return cells


def _check_labels(labels: list[str], table: Table, column: str) -> None:
    filled, distinct = len(labels) - labels.count(""), len(set(labels) - {""})
    said = f"The label column {column!r} of {table.file} has {distinct:,} different values in {filled:,} rows"
    if filled >= _FEWEST_IDS and distinct > 0.9 * filled and table.unit != "file":
        raise HeedmapError(f"{said}, so it holds unique ids or texts, not classes.", "Name another label column.")
    if distinct > MAX_CLASSES:
        raise HeedmapError(
            f"{said}, over the limit of {MAX_CLASSES:,} classes.", "If they are ids, name another label column."
        )


def _split(cell: str, table: Table, row: int) -> Split:
    if cell and cell.casefold() not in SPLIT_NAMES:
        raise HeedmapError(
            f"The split on {table.place(row)} of {table.file} is {cell[:40]!r}.",
            Cure(
                "Write train or test, or choose (none) under Train or test.",
                'Write train or test, or do without the column: --split-column "".',
                "Write train or test, or do without the column: split_column=False.",
            ),
        )
    return SPLIT_NAMES.get(cell.casefold())


def _rationale(value: Any, length: int, table: Table, row: int) -> Rationale:
    with suppress(ValueError, TypeError, RecursionError):
        spans = [(start, end) for start, end in (json.loads(value) if isinstance(value, str) else value)]
        if all(isinstance(start, int) and isinstance(end, int) and 0 <= start <= end <= length for start, end in spans):
            return spans
    raise HeedmapError(
        f"The rationales on {table.place(row)} of {table.file} are not spans of its text.",
        "Give [[start, end], ...] in characters.",
    )
