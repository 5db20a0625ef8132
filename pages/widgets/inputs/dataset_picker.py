"""Choosing stored datasets, and reading each once for all browsers."""

import streamlit as st

from heedmap.data.corpus import Corpus
from heedmap.data.quality.health import Health
from heedmap.data.reading.sources import EXAMPLE_CORPUS
from heedmap.pages.widgets.session import pick
from heedmap.workspace import datasets
from heedmap.workspace.models import StoredModel

_PUT_ASIDE = "own_dataset"


def pick_dataset(model: StoredModel | None = None) -> str:
    """The choice is kept between pages. With a new `model`, it moves to the dataset that trained it."""
    names = [*datasets.DATASETS.folders(), EXAMPLE_CORPUS]
    if model and st.session_state.get("dataset_follows") != model.name:
        st.session_state["dataset_follows"] = model.name
        if model.card.dataset in names:
            if model.starter:
                st.session_state.setdefault(_PUT_ASIDE, st.session_state.get("dataset"))
            st.session_state["dataset"] = model.card.dataset
    return pick("Dataset", names, "dataset")


def take_up_own_dataset() -> None:
    """A look at a starter model moves the choice to its corpus. Pages that work on the user's data move it back."""
    own = st.session_state.pop(_PUT_ASIDE, None)
    if own and st.session_state.get("dataset") == EXAMPLE_CORPUS:
        st.session_state.update(dataset=own, dataset_follows=None)


def corpus_of(name: str) -> Corpus:
    return _read(name, datasets.revision_of(name))


def health_of(name: str) -> Health:
    return _example_health() if name == EXAMPLE_CORPUS else datasets.stored_dataset(name).health


@st.cache_resource(max_entries=3, show_spinner="Reading the dataset")
def _read(name: str, revision: str) -> Corpus:
    return datasets.read_corpus(name)


@st.cache_resource(show_spinner="Checking the dataset")
def _example_health() -> Health:
    return datasets.inspect(corpus_of(EXAMPLE_CORPUS))
