"""Choosing stored models, and loading each once for all browsers."""

import streamlit as st

from heedmap.core.errors import HeedmapError
from heedmap.core.model.capabilities import OffersAttention
from heedmap.core.model.classifier import Model
from heedmap.models import model_class
from heedmap.pages.widgets.inputs.stored import pick_stored
from heedmap.pages.widgets.text import warn
from heedmap.workspace.models import StoredModel, load, stored_models


def available_models() -> dict[str, StoredModel]:
    stored, problems = stored_models()
    warn(problems)
    if not stored:
        raise HeedmapError("There is no model.", "Train one on the Train page.")
    return {each.name: each for each in stored}


def pick_model(models: dict[str, StoredModel]) -> StoredModel:
    """The choice is kept between pages."""
    with_attention = [issubclass(model_class(each.family), OffersAttention) for each in models.values()]
    first = with_attention.index(True) if any(with_attention) else 0
    return pick_stored("Model", models, "model", list(models)[first])


def companions(chosen: StoredModel, models: dict[str, StoredModel]) -> list[str]:
    """Of up to three other families, the newest model that was trained on the same texts."""
    alike = [each for each in models.values() if each.card.fingerprint == chosen.card.fingerprint]
    newest = {
        each.family: each.name
        for each in sorted(alike, key=lambda each: (each.starter == chosen.starter, each.card.created))
    }
    return [name for family, name in newest.items() if family != chosen.family][:3]


def loaded(stored: StoredModel) -> Model:
    model = _load(stored.id, stored.revision, (stored.name, stored.card.dataset))
    model.verify()
    return model


@st.cache_resource(max_entries=8, show_spinner=False)
def _load(id: str, revision: str, names: tuple[str, str | None]) -> Model:
    model = load(id)
    model.keeps_on_disk = False  # a pasted text leaves nothing there
    return model
