"""A table's rows, held so that a wide one takes little more memory than its file."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, overload

Row = list[Any]
_WIDE = 16  # cells


class Rows(Sequence[Row]):
    """A small cell takes ten times its size as a Python object, so wide rows are packed, in memory only.

    Each look at such a row unpacks a copy: take all that is needed of it in one pass.
    """

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._held: list[Row | bytes] = []
        for row in rows:
            self.append(row)

    def append(self, row: Row) -> None:
        wide = len(row) > _WIDE or (list in map(type, row) and any(_is_long_list(cell) for cell in row))
        self._held.append(pickle.dumps(row) if wide else row)

    def change(self, how: Callable[[Row], Row]) -> None:
        """Row by row, so that the table is never held twice."""
        for at, held in enumerate(self._held):
            row = how(_unpacked(held))
            self._held[at] = pickle.dumps(row) if isinstance(held, bytes) else row

    def __len__(self) -> int:
        return len(self._held)

    def __iter__(self) -> Iterator[Row]:
        return map(_unpacked, self._held)

    @overload
    def __getitem__(self, at: int) -> Row: ...
    @overload
    def __getitem__(self, at: slice) -> list[Row]: ...
    def __getitem__(self, at: int | slice) -> Row | list[Row]:
        return list(map(_unpacked, self._held[at])) if isinstance(at, slice) else _unpacked(self._held[at])


def _is_long_list(cell: object) -> bool:
    return isinstance(cell, list) and len(cell) > _WIDE


def _unpacked(held: Row | bytes) -> Row:
    row: Row = pickle.loads(held) if isinstance(held, bytes) else held
    return row
