"""A model on disk: `model.json`, and the safetensors file that it names. Nothing is pickled.

Replacing `model.json` is the one step that makes a save count, so a crash leaves the earlier model whole.
"""

import hashlib
import json
import os
import re
import secrets
from pathlib import Path
from typing import Any

import safetensors.numpy

from heedmap.core.arrays import Tensors
from heedmap.core.errors import HeedmapError, first_line

FORMAT = "heedmap-model"
FORMAT_VERSION = 1
MANIFEST = "model.json"
_WEIGHTS_NAME = re.compile(r"weights-[0-9a-f]+\.safetensors")


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_model(folder: Path, manifest: dict[str, Any], tensors: Tensors) -> None:
    weights = safetensors.numpy.save({name: array.copy(order="C") for name, array in tensors.items()})
    # A name of its own for each save: no writer can touch weights that another's manifest names.
    name = f"weights-{secrets.token_hex(6)}.safetensors"
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "weights": {"file": name, "sha256": hashlib.sha256(weights).hexdigest()},
    }
    content = json.dumps(header | manifest, allow_nan=False).encode() + b"\n"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        replaced = read_manifest(folder)["weights"]["file"] if (folder / MANIFEST).exists() else None
        write_atomically(folder / name, weights)
        try:
            write_atomically(folder / MANIFEST, content)
        except OSError:
            (folder / name).unlink()
            raise
        if replaced:
            (folder / replaced).unlink(missing_ok=True)
    except OSError as error:
        raise HeedmapError(
            f"Could not save the model in {folder}: {first_line(error)}. Free some space or choose another folder."
        ) from error


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError("it belongs to another program")
        if manifest["format_version"] > FORMAT_VERSION:
            raise HeedmapError(
                f"The model in {folder} has format version {manifest['format_version']}, "
                f"and this Heedmap reads up to {FORMAT_VERSION}. Upgrade Heedmap."
            )
        if not _WEIGHTS_NAME.fullmatch(manifest["weights"]["file"]):
            raise ValueError("it names weights that are not its own")
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged(folder, error) from error
    return manifest


def read_model(folder: Path) -> tuple[dict[str, Any], Tensors]:
    manifest = read_manifest(folder)
    try:
        weights = (folder / manifest["weights"]["file"]).read_bytes()
        if hashlib.sha256(weights).hexdigest() != manifest["weights"]["sha256"]:
            raise ValueError("the weights do not match their checksum")
        return manifest, safetensors.numpy.load(weights)
    except (OSError, ValueError, KeyError, safetensors.SafetensorError) as error:
        if read_manifest(folder)["weights"] != manifest["weights"]:  # a save replaced it while we read
            return read_model(folder)
        raise damaged(folder, error) from error


def damaged(folder: Path, error: Exception) -> HeedmapError:
    cause = f"{MANIFEST} or its weights lack {error}" if isinstance(error, KeyError) else first_line(error)
    return HeedmapError(
        f"{folder} does not hold a readable Heedmap model ({cause}). Restore it from a copy, or use another folder."
    )
