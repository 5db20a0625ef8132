"""Splits, intervals and tests."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heedmap.benchmarking.results.uncertainty import Answers
from heedmap.core.stats.folds import validation_rows
from heedmap.core.stats.intervals import bootstrap, share_interval
from heedmap.core.stats.tests import holm, mcnemar


@given(st.lists(st.integers(4, 60), min_size=2, max_size=30), st.integers(1, 50))
def test_a_share_of_untied_rows_is_met_to_a_row_overall_and_in_each_class(sizes, percent):
    targets = np.repeat(np.arange(len(sizes)), sizes)
    held = validation_rows(targets, np.arange(len(targets)), percent / 100, seed=0)
    assert np.abs(np.bincount(targets, held) - np.multiply(sizes, percent / 100)).max() <= 1
    assert abs(held.sum() - len(held) * percent / 100) <= (len(sizes) if 100 % percent == 0 else 0.51)


@pytest.mark.parametrize("share", [0.15, 0.3, 0.4, 0.45])
def test_an_odd_share_keeps_tied_rows_together(share):
    ties = np.random.default_rng(0).integers(200, size=1_000)
    held = validation_rows(ties % 3, ties, share, seed=0)
    assert not set(ties[held]) & set(ties[~held])
    assert held.mean() == pytest.approx(share, abs=0.005)


def test_worked_examples():
    assert share_interval(3, 10) == pytest.approx((0.3, 0.1078, 0.6032), abs=1e-4)
    assert share_interval(0, 5) == pytest.approx((0, 0, 0.4345), abs=1e-4)
    assert (mcnemar(6, 0), mcnemar(1, 4), mcnemar(0, 0)) == pytest.approx((2 / 64, 12 / 32, 1))
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    assert bootstrap([0.5], 0) == bootstrap([0.5] * 4, 0) == (0.5, 0.5, 0.5)


@given(st.integers(0, 40), st.integers(1, 40))
def test_a_benchmark_with_one_seed_has_the_interval_of_an_evaluation(right, wrong):
    answers = Answers(np.array([[1.0] * right + [0] * wrong]))
    assert answers.score() == pytest.approx(share_interval(right, right + wrong), abs=1e-6)
