"""Choosing stored datasets, and reading each once for all browsers."""

import streamlit as st

from heedmap.data.corpus import Corpus
from heedmap.data.quality.health import Health
from heedmap.pages.widgets.inputs.stored import chosen_ids, pick_stored
from heedmap.workspace import datasets
from heedmap.workspace.datasets import DATASETS, EXAMPLE
from heedmap.workspace.models import StoredModel
from heedmap.workspace.store import Item

_PUT_ASIDE = "own_dataset"


def available_datasets() -> dict[str, Item]:
    """The user's first."""
    return DATASETS.own() | {EXAMPLE.name: EXAMPLE}


def pick_dataset(model: StoredModel | None = None) -> Item:
    """The choice is kept between pages. With a new `model`, it moves to the dataset that trained it."""
    state = st.session_state
    if model and state.get("dataset_follows") not in (model.id, model.name):
        state["dataset_follows"] = model.id
        if own := datasets.dataset_of(model.card):
            if model.starter:
                state.setdefault(_PUT_ASIDE, next(iter(chosen_ids("dataset")), None))
            state["dataset"] = own.id
    return pick_stored("Dataset", available_datasets(), "dataset")


def take_up_own_dataset() -> None:
    """A look at a starter model moves the choice to its corpus. Pages that work on the user's data move it back."""
    own = st.session_state.pop(_PUT_ASIDE, None)
    if DATASETS.find(own) and chosen_ids("dataset") == [EXAMPLE.id]:
        st.session_state.update(dataset=own, dataset_follows=None)


def corpus_of(dataset: Item | str) -> Corpus:
    item = DATASETS.get(dataset) if isinstance(dataset, str) else dataset
    return _read(item.id, item.name, item.revision)


def health_of(dataset: Item) -> Health:
    return _example_health() if dataset == EXAMPLE else datasets.stored_dataset(dataset.id).health


@st.cache_resource(max_entries=3, show_spinner="Reading the dataset")
def _read(id: str, name: str, revision: str) -> Corpus:
    return datasets.read_corpus(id)


@st.cache_resource(show_spinner="Checking the dataset")
def _example_health() -> Health:
    return datasets.inspect(corpus_of(EXAMPLE))
