"""Rows and columns as a file holds them, before anyone says which column is what."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

ColumnName = str | Literal[False] | None  # None is "find it", and False is "there is none"


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file. Whatever is left unsaid is worked out."""

    text_column: tuple[str, ...] = ()  # several are joined
    label_column: ColumnName = None
    split_column: ColumnName = None
    group_column: ColumnName = None
    encoding: str | None = None
    sheet: str | None = None
    merge_labels: bool = False  # those that differ only by case, spaces or a final full stop
    id_column: ColumnName = None

    def __post_init__(self) -> None:
        names = [self.text_column] if isinstance(self.text_column, str) else self.text_column or ()
        object.__setattr__(self, "text_column", tuple(name for name in names if name != ""))

    def named(self, role: str) -> tuple[str, ...] | None:
        """The columns given for a role; None if it is to be found."""
        if role == "text":
            return tuple(map(str, self.text_column)) or None
        name = getattr(self, f"{role}_column", None)
        return () if name is False else (str(name),) if name else None


@dataclass(repr=False)
class Table:
    file: str
    header: list[str]
    rows: list[list[Any]] = field(default_factory=list)  # each as wide as the header
    numbers: list[int] = field(default_factory=list)  # where each row is in the file
    unit: str = "line"  # what `numbers` count
    passed_over: Counter[str] = field(default_factory=Counter)  # rows that held no data, by kind
    left_out: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)  # of a workbook that has several, the one read first

    def place(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"


def as_text(cell: object) -> str:
    """Whole numbers lose the `.0` that Excel and pandas give them, so that the label 1 is one label."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return json.dumps(cell, default=str) if isinstance(cell, bool | list | dict) else str(cell)
