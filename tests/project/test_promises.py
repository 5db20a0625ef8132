"""Programs written against a release keep working, and what was stored with it keeps opening."""

import json
import shutil

import numpy as np
import pytest

import heedmap
from heedmap import jobs
from heedmap.benchmarking.results import opening
from tests.support.apps import page, said
from tests.support.interface import breaks, interface, pinned
from tests.support.samples import FIXTURES

STORED = FIXTURES / "workspace-1"
ANSWERS = json.loads((STORED / "answers.json").read_text())


def test_nothing_public_is_gone_and_all_of_it_is_pinned():
    assert breaks(pinned(), interface()) == []
    assert interface() - pinned() == set(), "Pin it with: python -m tests.support.interface"


def test_the_pin_notices_a_lost_flag_and_a_new_demand():
    now = pinned() - {"heedmap serve --port"} | {"heedmap.load requires device", "heedmap.new requires x"}
    assert breaks(pinned(), now) == ["heedmap serve --port", "heedmap.load requires device"]


@pytest.fixture
def workspace(home):
    shutil.copytree(STORED, home)


@pytest.mark.parametrize("name", ANSWERS["probabilities"])
def test_a_stored_model_answers_as_when_it_was_written(workspace, name):
    model = heedmap.load(name, device="cpu")
    np.testing.assert_allclose(model.predict_proba(ANSWERS["texts"]), ANSWERS["probabilities"][name], atol=1e-3)
    assert heedmap.evaluate(model, heedmap.read_corpus("tickets"), "all").notices, "it remembers its training texts"


def test_a_stored_dataset_job_and_benchmark_open_whole(workspace):
    corpus = heedmap.read_corpus("tickets")
    assert [corpus.texts, corpus.labels, corpus.splits] == ANSWERS["dataset"]
    (job,) = jobs.all_jobs()
    assert (job.status, job.result["model"], len(job.history)) == ("done", "han", 3)
    assert "Train han" in said(page("train").markdown)
    board = heedmap.stored_benchmark(ANSWERS["benchmark"])
    assert [list(row.accuracy) for row in board.rows] == [pytest.approx(ANSWERS["accuracy"])]
    assert board.rows[0].faithfulness["lime"].mean == pytest.approx(ANSWERS["gain"])
    assert opening.keep_row(board.run, board.rows[0]) == ("tickets-tfidf", "tickets")
