import os
from functools import cache

import pytest
from hypothesis import settings

import heedmap
from tests.samples import QUICK, planted_corpus

# Two workers that each took every core would only hinder each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test may touch the real workspace."""
    monkeypatch.setenv("HEEDMAP_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def toy():
    """`toy(family, **settings)` is a small model of the planted-word corpus, trained once."""

    @cache
    def trained(family, **chosen):
        quick = {} if family == "tfidf" else QUICK
        return heedmap.train(family, *planted_corpus(), **({"device": "cpu"} | quick | chosen))

    return trained


@pytest.fixture(scope="session")
def starter():
    return cache(lambda family: heedmap.load(f"sotu-{family}", device="cpu"))


@pytest.fixture(scope="session")
def passages():
    return heedmap.read_corpus("sotu").test_part()
