"""The folder where a user's work is kept, and the starter models that ship beside it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import platformdirs

import heedmap.models
from heedmap.core.card import Card
from heedmap.core.classifier import Classifier, Model
from heedmap.core.errors import HeedmapError, listing
from heedmap.core.storage import MANIFEST, damaged, read_manifest, read_model
from heedmap.core.training_set import Label
from heedmap.models import model_class

STARTERS = Path(heedmap.models.__file__).with_name("starters")
_NAME = re.compile(r"[^\W_](?:[\w.-]{0,58}\w)?")
_MALFORMED = (KeyError, TypeError, ValueError, RuntimeError, AttributeError)


@dataclass(frozen=True)
class StoredModel:
    """What can be told of a model without loading it."""

    name: str
    family: str
    classes: list[Label]
    card: Card
    folder: Path
    revision: str  # changes with every save

    @property
    def starter(self) -> bool:
        return self.folder.parent == STARTERS


def home() -> Path:
    return Path(os.environ.get("HEEDMAP_HOME") or platformdirs.user_data_dir("heedmap")).expanduser()


def model_folders() -> dict[str, Path]:
    """By name, the starters first. A folder counts once its manifest is in place."""
    manifests = [*sorted(STARTERS.glob(f"*/{MANIFEST}")), *sorted((home() / "models").glob(f"*/{MANIFEST}"))]
    folders: dict[str, Path] = {}
    for manifest in manifests:
        folders.setdefault(manifest.parent.name, manifest.parent)
    return folders


def stored_models() -> tuple[list[StoredModel], list[str]]:
    """The models that can be read, and what is wrong with each of the others."""
    models, problems = [], []
    for name, folder in model_folders().items():
        try:
            manifest = read_manifest(folder)
            family, card = model_class(manifest["family"]).family, Card(**manifest["card"])
            models.append(StoredModel(name, family, manifest["classes"], card, folder, manifest["weights"]["file"]))
        except HeedmapError as error:
            problems.append(f"{name}: {error}")
        except _MALFORMED as error:
            problems.append(f"{name}: {damaged(folder, error)}")
    return models, problems


def folder_for(name: str, *, overwrite: bool = False) -> Path:
    """Where a model of this name is to be saved."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise HeedmapError(
            f"A model cannot be named {name!r}. Use up to 60 letters, digits, dots, dashes and underscores, "
            "starting with a letter or digit."
        )
    if (STARTERS / name.lower()).exists():
        raise HeedmapError(f"{name} is a starter model. Choose another name.")
    folder = home() / "models" / name
    if (folder / MANIFEST).exists() and not overwrite:
        raise HeedmapError(
            f"There is a model named {name} already. Choose another name, or use --overwrite (overwrite=True)."
        )
    return folder


def store(model: Model, name: str, *, overwrite: bool = False) -> Path:
    """Save a model in the workspace, where `load`, the command line and the dashboard find it by name."""
    if not isinstance(model, Classifier):
        raise HeedmapError(f"A {type(model).__name__} cannot be stored. Pass a model from heedmap.train.")
    folder = folder_for(name, overwrite=overwrite)
    model.save(folder)
    model.name = name
    return folder


def load(folder_or_name: str | os.PathLike[str], *, device: str = "auto") -> Model:
    """A starter model, one in the workspace, or the one in a folder. A name wins over a folder of that name."""
    if not isinstance(folder_or_name, str | os.PathLike):
        raise HeedmapError(f"A model cannot be loaded from a {type(folder_or_name).__name__}. Give a name or a folder.")
    named = model_folders()
    folder = named.get(folder_or_name) if isinstance(folder_or_name, str) else None
    folder = folder or Path(folder_or_name).expanduser()
    if not os.path.isfile(folder / MANIFEST):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        raise HeedmapError(
            f"There is no model {str(folder_or_name)!r}. Give a model's folder, or one of: {listing(list(named))}."
        )
    manifest, tensors = read_model(folder)
    try:
        family = model_class(manifest["family"])
        model = family.restore(manifest, tensors, family.settings_type.build(manifest["settings"]), device)
    except _MALFORMED as error:
        raise damaged(folder, error) from error
    model.name = folder.resolve().name
    return model
