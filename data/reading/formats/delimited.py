"""CSV and TSV. The csv module, unlike pandas, tells which line is at fault and never shifts an overlong row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from heedmap.core.errors import HeedmapError, first_line
from heedmap.data.reading.columns import names_role
from heedmap.data.reading.decoding import decode
from heedmap.data.reading.formats.grid import HEAD_ROWS, extent, named_header, table_in
from heedmap.data.reading.table import ReadOptions, Table

_SEPARATORS = "\t;,|"
_HEAD_CHARACTERS = 300_000
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def read_delimited(content: bytes, file: str, options: ReadOptions) -> Table:
    csv.field_size_limit(2**31 - 1)
    text = decode(content, file, options.encoding)
    declared = re.match(r'"?sep=([^\r\n"])"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE)
    separator = declared[1] if declared else _find_separator(text[:_HEAD_CHARACTERS], options)
    return table_in(islice(numbered_rows(text, separator, file), bool(declared), None), file, "line", options)


def numbered_rows(text: str, separator: str, file: str) -> Iterator[tuple[int, list[str]]]:
    # Not StringIO, which would hold a copy of four bytes a character.
    lines = (match[0] for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=separator != " ")
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise HeedmapError(
            f"Line {line} of {file} is not valid CSV ({first_line(error)}).",
            "Put texts that hold quotes in quotes, and double the quotes inside them.",
        ) from error


def _find_separator(start: str, options: ReadOptions) -> str:
    """The one that gives a known header, or else the steadiest number of columns."""

    def merit(separator: str) -> tuple[bool, float]:
        rows = csv.reader(io.StringIO(start, newline=""), delimiter=separator, skipinitialspace=True)
        head = list(islice(filter(extent, rows), HEAD_ROWS))
        if not head:
            return False, 0
        widths = Counter(len(cells) for cells in head if len(cells) > 1)
        named = named_header(head, options)
        if len(head[0]) == 1 and names_role(head[0], "text", options) and not named:
            return False, separator == ","  # one column; a stray comma is then reported
        return named is not None and len(head[named]) > 1, max(widths.values(), default=0) / len(head)

    return max(_SEPARATORS, key=merit)
