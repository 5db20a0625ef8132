"""Scores by a column: its groups, and the sentence on the worst."""

import numpy as np
import pytest

import heedmap
from heedmap.data.columns import grouped
from heedmap.evaluating.slices import slices_line, slices_of

DAYS = [(2023 + month // 12, month % 12 + 1, day) for month in range(18) for day in (3, 20)]


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (
            [str(each) for each in range(100)] + ["N/A"],
            ["0 to 19", "20 to 39", "40 to 59", "60 to 79", "80 to 99", "(blank)"],
        ),
        (
            [f"{each},5" for each in range(-5, 10)],
            ["-5,5 to -3,5", "-2,5 to 0,5", "1,5 to 3,5", "4,5 to 6,5", "7,5 to 9,5"],
        ),
        (list("12345") * 9, list("12345")),
        ([f"{y}-{m:02}-{d:02}T10:00:00" for y, m, d in DAYS[:16]], [f"2023-{month:02}" for month in range(1, 9)]),
        ([f"{d}.{m}.{y}" for y, m, d in DAYS], ["2023 Q1", "2023 Q2", "2023 Q3", "2023 Q4", "2024 Q1", "2024 Q2"]),
        ([f"{m}/{d}/{y}" for y, m, d in DAYS if d == 3], ["2023", "2024"]),
        (["a ", "a", "", *(f"once{each}" for each in range(60))], ["a", "(blank)", "(other values)"]),
    ],
)
def test_values_fall_into_groups(cells, groups):
    assert list(dict.fromkeys(grouped(cells))) == groups


def sliced(right, cells):
    corpus = heedmap.Corpus("toy", ["text"] * len(cells), metadata={"Desk": cells})
    return slices_of(corpus, list(range(len(cells))), right, "desk")


def test_a_planted_weak_group_is_named_and_noise_seldom_is():
    random, cells = np.random.default_rng(0), list("abcdefgh") * 50
    planted = sliced(random.random(400) < np.where(np.array(cells) == "c", 0.5, 0.85), cells)
    assert (planted[0].value, planted[0].rows[:2]) == ("c", [2, 10])
    assert [each.accuracy.mean for each in planted] == sorted(each.accuracy.mean for each in planted)
    assert slices_line("m", planted).startswith("m is clearly worse where Desk is c:")
    assert sum("No group" not in slices_line("m", sliced(random.random(400) < 0.85, cells)) for _ in range(60)) <= 3


def test_a_missing_column_is_named(toy):
    corpus = heedmap.Corpus("toy", ["parcel"], ["shipping"])
    with pytest.raises(heedmap.HeedmapError, match="no column besides"):
        heedmap.evaluate(toy("tfidf"), corpus).slices("desk")
