"""Files to bytes, and bytes to text."""

import gzip
import io
import zlib
from pathlib import Path

from heedmap.core.errors import HeedmapError, first_line
from heedmap.data.reading.limits import check_size

_PIECE = 1 << 22


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """A file's content, unpacked if its name ends in .gz. By default `limit` is that of a dataset."""
    try:
        check_size(path.stat().st_size, path.name, limit)
        with path.open("rb") as file:
            return unpack(_read_within(file, path.name, limit), path.name, limit)
    except OSError as error:
        raise HeedmapError(f"Could not read {path}: {first_line(error)}.", "Check the path and the file.") from error


def unpack(content: bytes, name: str, limit: int | None = None) -> bytes:
    if not name.lower().endswith(".gz"):
        return content
    try:
        return _read_within(gzip.GzipFile(fileobj=io.BytesIO(content)), f"{name}, unpacked,", limit)
    except (OSError, EOFError, zlib.error) as error:
        raise HeedmapError(f"Could not read {name}: {first_line(error)}.", "Check that it is whole.") from error


def _read_within(file: io.BufferedIOBase, name: str, limit: int | None) -> bytes:
    content = io.BytesIO()
    while content.write(file.read(_PIECE)):
        check_size(content.tell(), name, limit)
    return content.getvalue()


def decode(content: bytes, name: str, encoding: str | None = None) -> str:
    import chardet

    encoding = encoding or chardet.detect(content, max_bytes=len(content) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise HeedmapError(f"{name} does not look like text.", "Save it as UTF-8 text, or name its encoding.")
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise HeedmapError(f"Unknown encoding {encoding!r}.", "Name one such as utf-8, utf-16 or cp1252.") from error
    except UnicodeError as error:
        raise HeedmapError(
            f"{name} is not valid {encoding} text.", "Name its encoding, or save it as UTF-8."
        ) from error
