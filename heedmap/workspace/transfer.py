"""A model as one file: a zip of its manifest and its weights."""

import io
import json
import os
import shutil
import zipfile
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from heedmap.core.errors import HeedmapError, first_line
from heedmap.core.system.storage import MODEL, write_file
from heedmap.data.reading.limits import check_size
from heedmap.workspace.models import MODELS, load, store, stored_model
from heedmap.workspace.store import MALFORMED

SUFFIX = ".heedmap"
MAX_MODEL_BYTES = 4_000_000_000


def packed_model(name: str) -> bytes:
    folder = stored_model(name).folder
    manifest, weights = MODEL.read(folder)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(MODEL.manifest, json.dumps(manifest), zipfile.ZIP_DEFLATED)
        archive.writestr(manifest["weights"]["file"], weights)
    return packed.getvalue()


def export_model(name: str, file: str | os.PathLike[str]) -> None:
    write_file(Path(file).expanduser(), packed_model(name))


def import_model(file: str | os.PathLike[str], name: str | None = None, *, overwrite: bool = False) -> str:
    """Put an exported model in the workspace, by default under its file's name. Returns the name."""
    path = Path(file).expanduser()
    return import_packed(path, path.name, name or MODELS.free_name(path.stem), overwrite=overwrite)


def import_packed(source: Path | BinaryIO, file: str, name: str, *, overwrite: bool = False) -> str:
    """It is stored only once it has loaded and labelled a text. No name in the archive is used as a path."""
    MODELS.folder_for(name, overwrite=overwrite)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            with zipfile.ZipFile(source) as archive:
                check_size(sum(each.file_size for each in archive.infolist()), f"{file}, unpacked,", MAX_MODEL_BYTES)
                _extract(archive, MODEL.manifest, folder)
                _extract(archive, MODEL.read_manifest(folder)["weights"]["file"], folder)
            model = load(folder, device="cpu")
            model.predict(["A first text."])
        except HeedmapError as error:
            raise HeedmapError(str(error).replace(scratch, file)) from error
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error, *MALFORMED) as error:
            raise HeedmapError(
                f"{file} is not a whole exported model ({first_line(error)}).", "Export it again from the Models page."
            ) from error
    store(model, name, overwrite=overwrite)
    return name


def _extract(archive: zipfile.ZipFile, member: str, folder: Path) -> None:
    with archive.open(member) as packed, (folder / member).open("wb") as unpacked:
        shutil.copyfileobj(packed, unpacked)
