"""What Heedmap keeps on disk: a JSON manifest, and the one payload file that it names. Nothing is pickled.

Replacing the manifest is the one step that makes a save count, so a crash leaves the earlier save whole.
"""

import hashlib
import json
import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import safetensors.numpy

from heedmap.core.arrays import Tensors
from heedmap.core.errors import HeedmapError, first_line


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


def write_file(path: Path, content: bytes) -> None:
    """At a path that the user chose."""
    try:
        write_atomically(path, content)
    except (OSError, ValueError) as error:
        raise HeedmapError(f"Could not write {path}: {first_line(error)}.", "Choose another path.") from error


def digest(*parts: object) -> str:
    """A short name for values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"it holds {constant}")


@dataclass(frozen=True)
class Format:
    noun: str
    version: int
    payload: str = "weights"
    suffix: str = ".safetensors"

    @property
    def manifest(self) -> str:
        return f"{self.noun}.json"

    def is_payload(self, name: str) -> bool:
        return bool(re.fullmatch(rf"{self.payload}-[0-9a-f]+{re.escape(self.suffix)}", name))

    def write(self, folder: Path, manifest: dict[str, Any], payload: bytes) -> None:
        # A name of its own for each save: no writer can touch a payload that another's manifest names.
        name = f"{self.payload}-{secrets.token_hex(6)}{self.suffix}"
        header = {
            "format": f"heedmap-{self.noun}",
            "format_version": self.version,
            self.payload: {"file": name, "sha256": hashlib.sha256(payload).hexdigest()},
        }
        content = json.dumps(header | manifest, allow_nan=False).encode() + b"\n"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            replaced = self.read_manifest(folder)[self.payload]["file"] if (folder / self.manifest).exists() else None
            write_atomically(folder / name, payload)
            try:
                write_atomically(folder / self.manifest, content)
            except OSError:
                (folder / name).unlink()
                raise
            if replaced:
                (folder / replaced).unlink(missing_ok=True)
        except OSError as error:
            raise HeedmapError(
                f"Could not save the {self.noun} in {folder}: {first_line(error)}.",
                "Free some space or choose another folder.",
            ) from error

    def read_manifest(self, folder: Path) -> dict[str, Any]:
        try:
            manifest: dict[str, Any] = json.loads((folder / self.manifest).read_bytes(), parse_constant=_refuse)
            if manifest["format"] != f"heedmap-{self.noun}":
                raise ValueError("it belongs to another program")
            if manifest["format_version"] > self.version:
                raise HeedmapError(
                    f"The {self.noun} in {folder} has format version {manifest['format_version']}, and this Heedmap "
                    f"reads up to {self.version}.",
                    "Upgrade Heedmap.",
                )
            if not self.is_payload(manifest[self.payload]["file"]):
                raise ValueError(f"it names {self.payload} that are not its own")
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise self.damaged(folder, error) from error
        return manifest

    def read(self, folder: Path) -> tuple[dict[str, Any], bytes]:
        manifest = self.read_manifest(folder)
        try:
            payload = (folder / manifest[self.payload]["file"]).read_bytes()
            if hashlib.sha256(payload).hexdigest() != manifest[self.payload]["sha256"]:
                raise ValueError(f"the {self.payload} do not match their checksum")
        except (OSError, ValueError, KeyError) as error:
            if self.read_manifest(folder)[self.payload] != manifest[self.payload]:  # a save replaced it while we read
                return self.read(folder)
            raise self.damaged(folder, error) from error
        return manifest, payload

    def write_tensors(self, folder: Path, manifest: dict[str, Any], tensors: Tensors) -> None:
        laid_out = {
            name: array if array.flags.c_contiguous else array.copy(order="C") for name, array in tensors.items()
        }
        self.write(folder, manifest, safetensors.numpy.save(laid_out))

    def read_tensors(self, folder: Path) -> tuple[dict[str, Any], Tensors]:
        manifest, payload = self.read(folder)
        try:
            return manifest, safetensors.numpy.load(payload)
        except (ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
            raise self.damaged(folder, error) from error

    def damaged(self, folder: Path, error: Exception) -> HeedmapError:
        lacking = f"{self.manifest} or its {self.payload} lack {error}"
        return HeedmapError(
            f"{folder} does not hold a readable Heedmap {self.noun} "
            f"({lacking if isinstance(error, KeyError) else first_line(error)}).",
            "Restore it from a copy, or use another folder.",
        )


MODEL = Format("model", 1)
