"""A corpus's other columns, with their values in groups: numbers and dates in buckets, and rare values together."""

import math
import re
from collections import Counter
from contextlib import suppress
from datetime import date

import numpy as np

from heedmap.core.errors import HeedmapError, unknown_name
from heedmap.core.model.class_names import place_of
from heedmap.data.corpus import Corpus

BLANK, OTHERS = "(blank)", "(other values)"
_MOST_GROUPS, _MOST_EXACT, _NUMBER_BUCKETS = 50, 12, 5
_NO_VALUE = {"", "na", "n/a", "nan", "null", "none", "nat", "-"}  # among numbers and dates
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ].*)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?: .*)?")


def columns_of(corpus: Corpus) -> dict[str, list[str]]:
    """Its metadata, and the column that groups its rows."""
    name = next(iter(corpus.columns.get("group", ())), "group")
    return corpus.metadata | ({name: [each or "" for each in corpus.groups]} if any(corpus.groups) else {})


def column_named(corpus: Corpus, name: str) -> str:
    if not (names := list(columns_of(corpus))):
        raise HeedmapError(
            f"{corpus.name} has no column besides its texts and labels.",
            "If its file has more, add that again: it may have been stored without them.",
        )
    if (place := place_of(name, names)) is None:
        raise unknown_name("column", name, names)
    return names[place]


def grouped(cells: list[str]) -> list[str]:
    """The name of each cell's group."""
    counts = Counter(cells := [cell.strip() for cell in cells])
    values = {cell: count for cell, count in counts.items() if cell.lower() not in _NO_VALUE}
    if buckets := len(values) > _MOST_EXACT and (_number_buckets(values) or _date_buckets(list(values))):
        return [buckets.get(cell, BLANK) for cell in cells]
    own = {cell for cell, count in counts.most_common(_MOST_GROUPS) if count > 1 or len(counts) <= _MOST_GROUPS}
    return [BLANK if not cell else cell if cell in own else OTHERS for cell in cells]


def _number_buckets(counts: dict[str, int]) -> dict[str, str]:
    """Of about equal size, each named for its least and its greatest cell."""
    try:
        numbers = {cell: float(cell if "." in cell else cell.replace(",", ".", 1)) for cell in counts}
    except ValueError:
        return {}
    # "1,250" could be either of two numbers, and "00123" is a code.
    if not all(map(math.isfinite, numbers.values())) or any(
        re.fullmatch(r"[1-9]\d{0,2},\d{3}|0\d+", each) for each in counts
    ):
        return {}
    every = np.repeat(list(numbers.values()), list(counts.values()))
    edges = np.quantile(every, np.linspace(0, 1, _NUMBER_BUCKETS + 1)[1:-1])
    members: dict[int, list[str]] = {}
    for cell in sorted(numbers, key=numbers.__getitem__):
        members.setdefault(int(np.searchsorted(edges, numbers[cell])), []).append(cell)
    return {cell: " to ".join(dict.fromkeys([each[0], each[-1]])) for each in members.values() for cell in each}


def _date_buckets(cells: list[str]) -> dict[str, str]:
    """By day, month, quarter or year: the finest that gives few. Where day and month cannot be told apart, by year."""
    readings = []
    for pattern, order in ((_YEAR_FIRST, (1, 2, 3)), (_YEAR_LAST, (3, 2, 1)), (_YEAR_LAST, (3, 1, 2))):
        with suppress(ValueError):
            matches = list(filter(None, map(pattern.fullmatch, cells)))
            dates = [date(*(int(match[part]) for part in order)) for match in matches]
            readings += [dates] * (len(dates) == len(cells))
    if not readings:
        return {}
    names = [
        (str(each), f"{each:%Y-%m}", f"{each.year} Q{(each.month + 2) // 3}", str(each.year)) for each in readings[0]
    ]
    *finer, years = zip(*names, strict=True)
    chosen = next((each for each in finer if len(set(each)) <= _MOST_EXACT and len(readings) == 1), years)
    return dict(zip(cells, chosen, strict=True))
