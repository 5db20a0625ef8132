"""Corpora stored as CSV, TSV or JSON Lines."""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from heedmap.core.document import check_length
from heedmap.core.errors import HeedmapError, first_line, unknown_name
from heedmap.data.columns import ColumnChoice
from heedmap.data.corpus import SPLIT_NAMES, Corpus, Rationale

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30  # rows; titles and Excel's `sep=` line may stand above it
_HEAD_CHARACTERS = 100_000

Row = tuple[str, dict[str, Any]]  # where it is, for messages, and its value for each role


def read_table(text: str, file: str, corpus: Corpus, columns: ColumnChoice, *, json_lines: bool) -> None:
    if not text.strip():
        raise HeedmapError(f"{file} is empty. Give a table with a text and a label column.")
    for place, row in (_json_rows if json_lines else _csv_rows)(text, file, columns):
        where = f"{place} of {file}"
        cells = {role: _cell(value, role, where) for role, value in row.items() if role != "rationales"}
        check_length(len(cells["text"]), f"The text on {where}")
        split = cells.get("split", "").casefold()
        if split and split not in SPLIT_NAMES:
            raise unknown_name(f"split on {where}:", split, SPLIT_NAMES)
        rationale = _rationale(row.get("rationales"), len(cells["text"]), where)
        group = cells.get("group") or None
        corpus.add(cells.get("id") or place, cells["text"], cells["label"], SPLIT_NAMES.get(split), group, rationale)


def _cell(value: object, role: str, where: str) -> str:
    if isinstance(value, list | dict):
        raise HeedmapError(f"The {role} on {where} is a list or an object. Give one plain value a row.")
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value)
    return text if role == "text" else text.strip()


def _rationale(value: Any, length: int, where: str) -> Rationale:
    with suppress(ValueError, TypeError):
        spans = [
            (start, end) for start, end in (json.loads(value) if value and isinstance(value, str) else value or [])
        ]
        if all(isinstance(start, int) and isinstance(end, int) and 0 <= start <= end <= length for start, end in spans):
            return spans
    raise HeedmapError(f"The rationales on {where} are not spans of its text. Give [[start, end], ...] in characters.")


def _json_rows(text: str, file: str, columns: ColumnChoice) -> Iterator[Row]:
    # Not splitlines: that also cuts at separators which JSON strings may hold.
    lines = [(number, line) for number, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip()]
    records = []
    for number, line in lines:
        try:
            record = json.loads(line, parse_constant=lambda _: None)  # NaN is how pandas users spell "missing"
        except (ValueError, RecursionError) as error:
            raise HeedmapError(
                f"Line {number} of {file} is not JSON ({getattr(error, 'msg', 'too large')}). Give one object a line."
            ) from error
        if not isinstance(record, dict):
            raise HeedmapError(f"Line {number} of {file} is not a JSON object. Give one object a line.")
        records.append((number, {key.strip().casefold(): value for key, value in record.items()}))
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    places = columns.locate(keys, file)
    for number, record in records:
        yield f"line {number}", {role: record.get(keys[place]) for role, place in places.items()}


def _csv_rows(text: str, file: str, columns: ColumnChoice) -> Iterator[Row]:
    # The csv module, unlike pandas, tells which line is at fault and never shifts a row that has a cell too many.
    csv.field_size_limit(2**31 - 1)
    separator, header_row, header = _find_header(text, columns)
    places = columns.locate(header, file)
    width = max(place for place, name in enumerate(header) if name.strip()) + 1
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True, skipinitialspace=True)
    line = 1
    try:
        for number, cells in enumerate(reader):
            if number > header_row and cells != header and "".join(cells).strip():
                if "".join(cells[width:]).strip():
                    raise csv.Error(f"it has {len(cells)} cells under a header of {width}")
                cells += [""] * (width - len(cells))
                yield f"line {line}", {role: cells[place] for role, place in places.items()}
            line = reader.line_num + 1
    except csv.Error as error:
        raise HeedmapError(
            f"Line {line} of {file} is not valid CSV ({first_line(error)}). "
            f"Put texts that hold {separator!r} in quotes, and double the quotes inside them."
        ) from error


def _find_header(text: str, columns: ColumnChoice) -> tuple[str, int, list[str]]:
    """The separator and the first row that names a text and a label; else the likeliest header, for the error."""
    candidates = [
        (separator, number, cells)
        for separator in _SEPARATORS
        for head in [io.StringIO(text[:_HEAD_CHARACTERS], newline="")]
        for number, cells in enumerate(
            islice(csv.reader(head, delimiter=separator, skipinitialspace=True), _HEADER_WITHIN)
        )
    ]
    candidates.sort(key=lambda candidate: candidate[1])
    recognised = (each for each in candidates if columns.recognises(each[2]))
    with_columns = (each for each in candidates if sum(bool(cell.strip()) for cell in each[2]) > 1)
    return next(recognised, None) or next(with_columns, candidates[0])
