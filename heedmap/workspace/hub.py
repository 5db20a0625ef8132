"""Bringing in a Hugging Face classifier."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from heedmap.core.model.classifier import Model
from heedmap.core.system.progress import Progress
from heedmap.models.external.huggingface import HubClassifier
from heedmap.models.transformer.settings import HubSettings


def names_one(source: str | os.PathLike[str]) -> bool:
    """A folder in transformers' layout, or `owner/name` where `owner` is no folder here."""
    if os.path.isfile(Path(source).expanduser() / "config.json"):  # noqa: PTH113 - Path.is_file raises on a long name
        return True
    return (
        isinstance(source, str)
        and bool(re.fullmatch(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", source))
        and not Path(source).parent.exists()
    )


def read(
    source: str | os.PathLike[str], long_texts: str, classes: Sequence[str] | None, device: str, progress: Progress
) -> Model:
    return HubClassifier.of(HubSettings.build({"encoder": source, "long_texts": long_texts}), classes, device, progress)
