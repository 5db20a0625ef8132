"""Weka's ARFF files."""

import re

from heedmap.core.errors import HeedmapError, first_line
from heedmap.data.reading.decoding import Decoded
from heedmap.data.reading.limits import check_cells, check_rows
from heedmap.data.reading.table import ReadOptions, Table

# The library knows no dates, and wants one space after a keyword.
_DATE = re.compile(r"""^(@attribute (?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.IGNORECASE)
_KEYWORD = re.compile(r"^\s*(@(?:attribute|relation))\s+", re.IGNORECASE)


def read_arff(content: bytes, file: str, options: ReadOptions) -> Table:
    import arff  # type: ignore[import-untyped]

    source = Decoded.of(content, file, options.encoding)
    table = Table(file, [], unit="row", warnings=source.notices())
    try:
        lines = (_DATE.sub(r"\1string", _KEYWORD.sub(r"\1 ", line)) for line in source.lines())
        found = arff.load(lines, return_type=arff.DENSE_GEN)
        table.header = [name for name, _ in found["attributes"]]
        for number, row in enumerate(found["data"], 1):
            check_rows(number, file)
            check_cells(number * len(row), file)
            table.rows.append(row)
            table.numbers.append(number)
    except (arff.ArffException, ValueError, IndexError, OverflowError) as error:
        # The library's message quotes the line through %, and so fails on a line that has one.
        why = first_line(error) if "%" not in getattr(error, "message", "").replace("%d", "") else "a bad value"
        where = f"Row {len(table.rows) + 1} of {file}" if table.header else file
        raise HeedmapError(
            f"{where} is not valid ARFF ({why.replace(' line -1', ' that row')}).",
            "Save it again from Weka, or as CSV.",
        ) from error
    return table
