"""Files to bytes, and bytes to text."""

import gzip
import zlib
from pathlib import Path

from heedmap.core.errors import HeedmapError, first_line

_MB = 1_000_000


def check_size(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise HeedmapError(f"{name} is larger than the limit of {limit // _MB:,} MB. Split it into smaller files.")


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content, unpacked if its name ends in .gz. Never holds more than `limit` bytes of it."""
    try:
        check_size(path.stat().st_size, limit, path.name)
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content: bytes = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise HeedmapError(f"Could not read {path}: {first_line(error)}. Check the path and the file.") from error
    check_size(len(content), limit, path.name)
    return content


def decode(content: bytes, name: str, encoding: str | None = None) -> str:
    import chardet

    encoding = encoding or chardet.detect(content, max_bytes=len(content) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise HeedmapError(f"{name} does not look like text. Save it as UTF-8 text, or name its encoding.")
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise HeedmapError(f"Unknown encoding {encoding!r}. Name one such as utf-8, utf-16 or cp1252.") from error
    except UnicodeError as error:
        raise HeedmapError(f"{name} is not valid {encoding} text. Name its encoding, or save it as UTF-8.") from error
