"""A model's score on each group of a column."""

from collections import defaultdict
from typing import NamedTuple

from heedmap.core.arrays import Mask
from heedmap.core.stats.intervals import Estimate, share_interval
from heedmap.core.stats.tests import SIGNIFICANT, holm
from heedmap.data.columns import column_named, columns_of, grouped
from heedmap.data.corpus import Corpus


class Slice(NamedTuple):
    column: str
    value: str
    texts: int
    accuracy: Estimate
    worse: bool  # than the other texts, by more than chance: Fisher's test, with Holm's correction over the column
    rows: list[int]  # in the whole corpus


def slices_of(corpus: Corpus, rows: list[int], right: Mask, by: str) -> list[Slice]:
    """The worst first. `right` runs in step with `rows`."""
    from scipy.stats import hypergeom

    column, members = column_named(corpus, by), defaultdict[str, list[int]](list)
    groups = grouped(columns_of(corpus)[column])
    for place, row in enumerate(rows):
        members[groups[row]].append(place)
    hits = {value: int(right[places].sum()) for value, places in members.items()}
    p_values = holm([hypergeom.cdf(hits[value], len(rows), right.sum(), len(each)) for value, each in members.items()])
    found = [
        Slice(
            column, value, len(each), share_interval(hits[value], len(each)), p < SIGNIFICANT, [rows[at] for at in each]
        )
        for (value, each), p in zip(members.items(), p_values, strict=True)
    ]
    return sorted(found, key=lambda each: (each.accuracy.mean, -each.texts, each.value))


def slices_line(model: str, slices: list[Slice]) -> str:
    if not (worst := next((each for each in slices if each.worse), None)):
        return f"No group of {slices[0].column} is clearly worse for {model} than the others."
    others = [each for each in slices if each is not worst]
    elsewhere = sum(each.texts * each.accuracy.mean for each in others) / sum(each.texts for each in others)
    return (
        f"{model} is clearly worse where {worst.column} is {worst.value}: {worst.accuracy.mean:.1%} on "
        f"{worst.texts:,} texts, against {elsewhere:.1%} on the others."
    )
