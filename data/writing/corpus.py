"""A corpus as the table that it came from, with its labels as they are now."""

import json
from collections.abc import Sequence

from heedmap.data.corpus import Corpus
from heedmap.data.reading.rows import Rows
from heedmap.data.reading.table import Table
from heedmap.data.writing import Written, written
from heedmap.data.writing.addition import Addition


def table_file(corpus: Corpus, name: str) -> Written:
    """The name's suffix chooses the format."""
    columns = own_columns(corpus)
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    table = Table(corpus.name, list(columns), Rows(rows), list(range(1, len(rows) + 1)), "row")
    return written(Addition(table, (), [()] * len(rows)), name)


def own_columns(corpus: Corpus) -> dict[str, Sequence[str]]:
    """In the table's order. What it had no column for, such as a drawn split, comes last."""
    whole = corpus.with_unlabelled()
    read: dict[str, Sequence[str]] = {
        "id": whole.ids,
        "text": whole.texts,
        "label": whole.labels,
        "split": [each or "" for each in whole.splits],
        "group": [each or "" for each in whole.groups],
        "rationales": [json.dumps(spans) if spans else "" for spans in whole.rationales],
    }
    columns: dict[str, Sequence[str]] = {**whole.metadata}
    for role, cells in read.items():
        names = whole.columns.get(role, ())
        altered = (role == "text" and whole.origins) or (role == "split" and whole.split_drawn)
        if names and not altered and all(name in whole.originals for name in names):
            columns |= {name: whole.originals[name] for name in names}
        elif names:
            columns[names[0]] = cells
        elif any(cells) and not (role == "id" and whole.columns):
            columns[role + "_2" * (role in columns)] = cells
    return {name: columns[name] for name in (*whole.header, *columns) if name in columns}
