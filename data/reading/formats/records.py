"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from heedmap.core.errors import HeedmapError, listing
from heedmap.data.corpus import SPLIT_NAMES
from heedmap.data.reading.columns import names_role, plain
from heedmap.data.reading.decoding import decode
from heedmap.data.reading.limits import check_cells, check_rows
from heedmap.data.reading.table import ReadOptions, Table

# Not splitlines: that also cuts at separators which JSON strings may hold.
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_MOST_KEYS = 1_000


def read_json_lines(content: bytes, file: str, options: ReadOptions) -> Table:
    return _table(_lines(decode(content, file, options.encoding), file), file, "line")


def read_json(content: bytes, file: str, options: ReadOptions) -> Table:
    text = decode(content, file, options.encoding)
    try:
        value = json.loads(text, strict=False) if text.strip() else []
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":  # JSON Lines, as Spark and Hugging Face name them
            return _table(_lines(text, file), file, "line")
        raise _not_json(getattr(error, "lineno", 1), file, error) from error
    return _table(enumerate(_records(value, file, options), 1), file, "record")


def _lines(text: str, file: str) -> Iterator[tuple[int, Any]]:
    for number, match in enumerate(_LINE.finditer(text), 1):
        check_rows(number - 1, file)
        try:
            if match[1].strip():
                yield number, json.loads(match[1], strict=False)
        except (ValueError, RecursionError) as error:
            raise _not_json(number, file, error) from error


def _not_json(line: int, file: str, error: Exception) -> HeedmapError:
    return HeedmapError(
        f"Line {line} of {file} is not JSON ({getattr(error, 'msg', 'too large')}).",
        "Give a list of objects, or one object a line.",
    )


def _records(value: Any, file: str, options: ReadOptions) -> list[Any]:
    """A list of objects, out of the shapes in which pandas and web services write one."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and _all_of(value.get("data"), list):
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
    lists = {key: each for key, each in value.items() if _all_of(each, dict)}
    if len(lists) == 1:
        return [*chain(*lists.values())]
    if lists and all(plain(key) in SPLIT_NAMES for key in lists):
        return [{"split": key, **record} for key, records in lists.items() for record in records]
    if lists:
        raise HeedmapError(f"{file} holds several lists of records: {listing(list(lists))}.", "Keep one.")
    columns = list(value.values())
    if _all_of(columns, list):
        if len(set(map(len, columns))) > 1:
            raise HeedmapError(f"The lists in {file} differ in length.", "Give a list of objects, one a text.")
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    if not _all_of(columns, dict):
        return [value]
    if names_role(list(columns[0]), "text", options) or all(key.isdecimal() for key in value):
        return columns
    rows = dict.fromkeys(chain(*columns))
    check_cells(len(rows) * len(columns), file)
    return [{name: column.get(row) for name, column in value.items()} for row in rows]


def _all_of(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(each, kind) for each in values)


def _table(records: Iterable[tuple[int, Any]], file: str, unit: str) -> Table:
    table = Table(file, [], unit=unit)
    places: dict[str, int] = {}  # by each spelling of a key
    for number, record in records:
        if not isinstance(record, dict):
            raise HeedmapError(f"{unit.title()} {number} of {file} is not a JSON object.", "Give one object a text.")
        for key in record:
            if key not in places:
                twin = next(
                    (places[other] for other in places if plain(other) == plain(key) and other not in record), None
                )
                places[key] = len(table.header) if twin is None else twin
                table.header += [key.strip()] if twin is None else []
                if len(places) > _MOST_KEYS:
                    raise HeedmapError(
                        f"{file} has over {_MOST_KEYS:,} different keys.", "Give every text the same ones."
                    )
        row = [None] * len(table.header)
        for key, cell in record.items():
            row[places[key]] = cell
        table.rows.append(row)
        table.numbers.append(number)
        check_rows(len(table.rows), file)
        check_cells(len(table.rows) * len(row), file)
    if not table.header:
        raise HeedmapError(f"{file} is empty.", "Give a table with a text and a label column.")
    for row in table.rows:
        row += [None] * (len(table.header) - len(row))
    return table
