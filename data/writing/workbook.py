"""Excel workbooks. Cells are added to the sheet's own XML, since a library that loads and saves one loses its charts
and the values of its formulas."""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from heedmap.core.errors import HeedmapError
from heedmap.core.render.wording import encodable
from heedmap.data.reading.office import attribute, links_of, main_part, parse
from heedmap.data.reading.table import as_text
from heedmap.data.writing.addition import Addition

_MOST_CHARACTERS, _MOST_ROWS, _MOST_COLUMNS = 32_767, 1_048_576, 16_384  # Excel's
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def as_workbook(addition: Addition) -> bytes:
    if origin := addition.origin(".xlsx", ".xlsm"):
        return _with_cells(origin.content, origin.sheet, addition.by_number())
    import openpyxl  # type: ignore[import-untyped]

    if len(addition.cells) >= _MOST_ROWS:
        raise HeedmapError(f"A sheet holds at most {_MOST_ROWS:,} rows.", "Write the result as .csv or .parquet.")
    book = openpyxl.Workbook()
    book.save(empty := io.BytesIO())
    rows = dict(enumerate(chain([addition.header()], addition.rows()), 1))
    return _with_cells(empty.getvalue(), book.sheetnames[0], rows)


def _with_cells(content: bytes, sheet: str, added: Mapping[int, Sequence[Any]]) -> bytes:
    from lxml import etree  # type: ignore[import-untyped]

    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as copy:
        book = main_part(archive)
        entry = next(each for each in parse(archive, book).iter("{*}sheet") if each.get("name") == sheet)
        path = links_of(archive, book)[attribute(entry, "id")].path
        root = parse(archive, path)
        _add_to_sheet(root, added)
        changed = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
        for name in archive.namelist():
            copy.writestr(name, changed if name == path else archive.read(name))
    return output.getvalue()


def _add_to_sheet(root: Any, added: Mapping[int, Sequence[Any]]) -> None:
    """To the right of the last column that holds anything."""
    data = root.find("{*}sheetData")
    space, rows, number, first = data.tag.removesuffix("sheetData"), {}, 0, 1
    for row in data.iterfind("{*}row"):
        rows[number := int(row.get("r", number + 1))] = row
        row.set("r", str(number))
        first = max([first, *(column + 1 for column, cell in _numbered(row) if len(cell))])
    for merged in root.iterfind("{*}mergeCells/{*}mergeCell"):
        first = max(first, _column(merged.get("ref").rpartition(":")[2]) + 1)
    last = first + max(map(len, added.values()), default=1) - 1
    if last > _MOST_COLUMNS:
        raise HeedmapError("The sheet has no room for more columns.", "Write the result as .csv.")
    for number, values in added.items():
        row = rows.setdefault(number, data.makeelement(f"{space}row", r=str(number)))
        row.attrib.pop("spans", None)
        cells = _numbered(row)
        for column, cell in cells:
            cell.set("r", f"{_letters(column)}{number}")
        new = {
            column: _cell(row, space, f"{_letters(column)}{number}", value)
            for column, value in enumerate(values, first)
            if as_text(value)
        }
        row[: len(cells)] = [cell for _, cell in sorted((dict(cells) | new).items())]
    if len(rows) > len(data):
        data[:] = [row for _, row in sorted(rows.items())]
    for dimension in root.iterfind("{*}dimension"):
        dimension.set("ref", f"A1:{_letters(last)}{max(rows, default=1)}")


def _numbered(row: Any) -> list[tuple[int, Any]]:
    """Its cells by column. One without an address follows the one before."""
    column = 0
    return [(column := _column(cell.get("r", "")) or column + 1, cell) for cell in row.iterfind("{*}c")]


def _cell(row: Any, space: str, address: str, value: Any) -> Any:
    """Text is marked as text, so it never runs as a formula."""
    from lxml.etree import SubElement  # type: ignore[import-untyped]

    cell = row.makeelement(f"{space}c", r=address)
    if type(value) in (int, float) and abs(value) < 1e15:  # Excel keeps 15 digits
        SubElement(cell, f"{space}v").text = repr(value)
        return cell
    if len(text := encodable(as_text(value))) > _MOST_CHARACTERS:
        raise HeedmapError(
            f"The cell {address} would have {len(text):,} characters, and Excel allows {_MOST_CHARACTERS:,}.",
            "Write the result as .csv or .parquet.",
        )
    cell.set("t", "inlineStr")
    inner = SubElement(SubElement(cell, f"{space}is"), f"{space}t", {_SPACE: "preserve"})
    inner.text = _NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    return cell


def _column(address: str) -> int:
    letters = address.rstrip("0123456789").upper()
    return sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(ord("A") + (column - 1) % 26) if column else ""
