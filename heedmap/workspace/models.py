"""A user's models, and the starter models that ship beside them."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import heedmap.models
from heedmap.core.errors import HeedmapError, listing
from heedmap.core.model.card import Card, saved_card, saved_classes
from heedmap.core.model.classifier import Classifier, Model
from heedmap.core.model.settings import Settings
from heedmap.core.model.training_set import Label
from heedmap.core.render.wording import duration, file_size
from heedmap.core.system.progress import Progress, silent
from heedmap.core.system.storage import MODEL
from heedmap.models import model_class
from heedmap.workspace import hub as hub_models
from heedmap.workspace.store import MALFORMED, Shelf

STARTERS = Path(heedmap.models.__file__).with_name("starters")
MODELS = Shelf(MODEL, lambda name: name in _starters(), "starter model")


@dataclass(frozen=True)
class StoredModel:
    """What can be told of a model without loading it."""

    name: str
    family: str
    classes: list[Label]
    card: Card
    folder: Path
    revision: str  # changes with every save
    settings: Settings
    seed: int
    size: int  # in bytes

    @classmethod
    def of(cls, folder: Path, manifest: dict[str, Any]) -> "StoredModel":
        family, weights = model_class(manifest["family"]), manifest["weights"]["file"]
        size = sum((folder / name).stat().st_size for name in (MODEL.manifest, weights))
        settings, card = family.settings_type.build(manifest["settings"]), saved_card(manifest)
        return cls(
            folder.name, family.family, saved_classes(manifest), card, folder, weights, settings, manifest["seed"], size
        )

    @property
    def starter(self) -> bool:
        return self.folder.parent == STARTERS

    def facts(self) -> dict[str, str]:
        """The card, for people."""
        card, scores = self.card, self.card.scores

        def pairs(values: dict[str, Any], joint: str) -> str:
            return ", ".join(f"{name}{joint}{value}" for name, value in values.items())

        tested = scores and (
            f"accuracy {scores['test_accuracy']:.1%} and macro F1 {scores['test_macro_f1']:.1%}, "
            f"on {scores['test_documents']:,} texts"
        )
        facts = {
            "Family": f"{self.family}: {model_class(self.family).summary}",
            "Stand-in": card.stand_in.strip(),
            "Trained on": f"{card.documents:,} texts of {card.dataset or 'no named dataset'}"
            if card.documents
            else "texts unknown to Heedmap",
            "Data fingerprint": card.fingerprint,
            "Classes": listing(list(map(str, self.classes))),
            "Test scores": tested or "not tested",
            "Learned": pairs({name: f"{value:.3g}" for name, value in card.learned.items()}, " "),
            "Settings": pairs(asdict(self.settings), "="),
            "Seed": str(self.seed),
            "Training": f"{duration(card.seconds)} on {card.device}, {card.created}" if card.documents else "",
            "Size": file_size(self.size),
            "Versions": pairs(card.versions, " "),
        }
        return {name: fact for name, fact in facts.items() if fact}

    def to_dict(self) -> dict[str, Any]:
        about = {"name": self.name, "family": self.family, "folder": str(self.folder), "classes": self.classes}
        return about | {"settings": asdict(self.settings), "seed": self.seed, "size": self.size} | asdict(self.card)


def _starters() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(STARTERS.glob(f"*/{MODEL.manifest}"))}


def model_folders() -> dict[str, Path]:
    """By name, the starters first."""
    return _starters() | MODELS.folders() | _starters()


def stored_models() -> tuple[list[StoredModel], list[str]]:
    """The models that can be read, and what is wrong with each of the others."""
    return MODELS.listed(model_folders(), StoredModel.of)


def stored_model(name: str) -> StoredModel:
    """The card, settings, seed and size of a model in the workspace."""
    return MODELS.described(name, model_folders(), StoredModel.of)


def store(model: Model, name: str, *, overwrite: bool = False) -> Path:
    """Save a model in the workspace, where `load`, the command line and the dashboard find it by name."""
    if not isinstance(model, Classifier):
        raise HeedmapError(f"A {type(model).__name__} cannot be stored.", "Pass a model from heedmap.train.")
    folder = MODELS.save(name, model.save, overwrite=overwrite)
    model.name = name
    return folder


def rename_model(name: str, new_name: str) -> None:
    MODELS.rename(name, new_name)


def delete_model(name: str) -> None:
    MODELS.delete(name)


def load(
    folder_or_name: str | os.PathLike[str],
    *,
    device: str = "auto",
    long_texts: str | None = None,
    classes: Sequence[str] | None = None,
    progress: Progress = silent,
) -> Model:
    """A starter model, one in the workspace, the one in a folder, or a Hugging Face classifier by id or folder.

    A name wins over a folder of that name. For a Hugging Face classifier, `long_texts` is "window" (the default) or
    "cut", and `classes` renames its labels.
    """
    if not isinstance(folder_or_name, str | os.PathLike):
        raise HeedmapError(
            f"A model cannot be loaded from a {type(folder_or_name).__name__}.", "Give a name or a folder."
        )
    named = model_folders()
    folder = named.get(folder_or_name) if isinstance(folder_or_name, str) else None
    folder = folder or Path(folder_or_name).expanduser()
    if not os.path.isfile(folder / MODEL.manifest):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        if hub_models.names_one(folder_or_name):
            return hub_models.read(folder_or_name, long_texts or "window", classes, device, progress)
        raise HeedmapError(
            f"There is no model {str(folder_or_name)!r}.",
            f"Give a model's folder, a Hub id such as owner/name, or one of: {listing(list(named))}.",
        )
    if long_texts or classes:
        raise HeedmapError(f"{folder_or_name} is a Heedmap model.", "Leave out long_texts and classes.")
    manifest, tensors = MODEL.read_tensors(folder)
    try:
        family = model_class(manifest["family"])
        model = family.restore(manifest, tensors, family.settings_type.build(manifest["settings"]), device)
    except MALFORMED as error:
        raise MODEL.damaged(folder, error) from error
    model.name = folder.resolve().name
    return model
