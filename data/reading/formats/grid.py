"""Finding the table in a grid of cells: its header, under any titles, and its rows among blank ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from heedmap.core.errors import HeedmapError
from heedmap.data.reading.columns import names_role, plain
from heedmap.data.reading.limits import check_rows
from heedmap.data.reading.table import ReadOptions, Table

HEAD_ROWS = 100  # the header is looked for among this many filled rows
_LONGEST_NAME = 7  # words; a longer cell that is no question is a text


def extent(cells: Sequence[str]) -> int:
    """Up to the last filled cell."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def named_header(head: Sequence[Sequence[str]], options: ReadOptions) -> int | None:
    """The first row that names both the text and the label."""
    named = (names_role(cells, "text", options) and names_role(cells, "label", options) for cells in head)
    return next((row for row, found in enumerate(named) if found and _could_head(head, row, options)), None)


def table_in(rows: Iterator[tuple[int, list[str]]], file: str, unit: str, options: ReadOptions) -> Table:
    """`rows` are numbered as in the file. Only in a CSV file (unit "line") is a cell past the header a fault."""
    table = Table(file, [], unit=unit)

    def filled() -> Iterator[tuple[int, list[str]]]:
        for count, (number, cells) in enumerate(rows):
            check_rows(count - HEAD_ROWS, file)  # blank rows count too, or a flood of them would never end
            if any(map(str.strip, cells)):
                yield number, cells
            else:
                table.passed_over["blank rows"] += 1

    remaining = filled()
    numbered = list(islice(remaining, HEAD_ROWS))
    if not numbered:
        raise HeedmapError(f"{file} is empty.", "Give a table with a text and a label column.")
    first, header = _find_header([cells for _, cells in numbered], table, options)
    width, repeated = len(header), list(map(plain, header))
    for number, cells in chain(numbered[first:], remaining):
        if len(cells) != width:
            if unit == "line" and extent(cells) > width:
                raise HeedmapError(
                    f"Line {number} of {file} has {extent(cells)} cells under a header of {width}.",
                    "Put texts that hold the separator in quotes, and give every column a name.",
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if len(cells[-1]) == len(header[-1]) and list(map(plain, cells)) == repeated:
            table.passed_over["repeats of the header"] += 1
        else:
            table.rows.append(cells)
            table.numbers.append(number)
    check_rows(len(table.rows), file)
    used = [place for place, name in enumerate(header) if name.strip() or any(row[place].strip() for row in table.rows)]
    table.header = [header[place].strip() or f"column {place + 1}" for place in used]
    if len(used) < width:
        table.rows = [[row[place] for place in used] for row in table.rows]
    return table


def _could_head(head: Sequence[Sequence[str]], row: int, options: ReadOptions) -> bool:
    """With no label to confirm it, a cell that says "review" may be data, or a title."""
    if options.named("label") != () or options.named("text"):
        return True
    return row == _likeliest_header(head, options)


def _find_header(head: list[list[str]], table: Table, options: ReadOptions) -> tuple[int, list[str]]:
    """The first row of data, and the header."""
    named = named_header(head, options)
    row = _likeliest_header(head, options) if named is None else named
    header = head[row][: extent(head[row])] if table.unit == "line" else head[row]
    if row:
        table.passed_over["rows above the header"] = row
    if named is None and _is_data(head[row], head[row + 1 :]):
        table.warnings.append(f"{table.file} seems to have no header, so its first row is read as data.")
        return row, [""] * len(head[row])
    return row + 1, header


def _likeliest_header(head: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """The first row as wide as most. A title is narrower, or fills fewer cells."""
    widths = [extent(cells) for cells in head]
    fills = [sum(bool(cell.strip()) for cell in cells) for cells in head]
    width, fill = (max(Counter(sizes).items(), key=lambda each: each[::-1])[0] for sizes in (widths, fills))
    if fill == 1:
        return next((row for row, cells in enumerate(head[:5]) if names_role(cells, "text", options)), 0)
    return next((row for row in range(len(head)) if widths[row] >= width and 2 * fills[row] > fill), 0)


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    names = [cell.strip() for cell in cells if cell.strip()]
    if names == [str(number) for number in range(len(names))]:  # how pandas heads unnamed columns
        return False
    if any(len(name.split()) > _LONGEST_NAME and not name.endswith(("?", ":")) for name in names):
        return True
    others = (row for row in below if row != cells)
    return any(cell.strip() and cell == other for row in others for cell, other in zip(cells, row, strict=False))
