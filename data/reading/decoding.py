"""Files to bytes, and bytes to text."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from heedmap.core.errors import Cure, HeedmapError, first_line
from heedmap.data.reading.limits import check_size

_PIECE = 1 << 22
_WORDS_SHOWN = 5
_NOT_ASCII = re.compile(r"[A-Za-z]{0,12}[^\x00-\x7f][^\x00-@]{0,12}")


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
    return Decoded.of(content, name, encoding).text()


@dataclass(frozen=True, repr=False)
class Decoded:
    """A file's bytes with their encoding."""

    content: bytes
    name: str
    encoding: str
    detected: bool

    @classmethod
    def of(cls, content: bytes, name: str, encoding: str | None = None) -> "Decoded":
        import chardet

        found = encoding or chardet.detect(content, max_bytes=len(content) + 1, prefer_superset=True)["encoding"]
        if found is None:
            raise HeedmapError(f"{name} does not look like text.", "Save it as UTF-8 text, or name its encoding.")
        return cls(content, name, found, not encoding)

    def text(self) -> str:
        with self._explaining():
            return self.content.decode(self.encoding).removeprefix("\ufeff")

    def lines(self) -> Iterator[str]:
        """With their ends. One at a time, since a whole text can take four bytes a character."""
        with self._explaining():
            lines = io.TextIOWrapper(io.BytesIO(self.content), self.encoding, newline="")
            yield from (line.removeprefix("\ufeff") for line in islice(lines, 1))
            yield from lines

    def notices(self) -> list[str]:
        """A guess can be wrong, and only a reader of the words can tell."""
        if not self.detected or codecs.lookup(self.encoding).name.startswith("utf-8"):
            return []
        found = (word[0] for line in self.lines() if not line.isascii() for word in _NOT_ASCII.finditer(line))
        words = list(dict.fromkeys(islice(found, 200)))[:_WORDS_SHOWN]
        notice = f"{self.name} is not UTF-8, and was read as {self.encoding}: {', '.join(map(repr, words))}."
        return [f"{notice} If these words look wrong, name its encoding."] if words else []

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except LookupError as error:
            cure = "Name one such as utf-8, utf-16 or cp1252."
            raise HeedmapError(f"Unknown encoding {self.encoding!r}.", cure) from error
        except UnicodeError as error:
            ways = ("under Encoding", "with --encoding", "with encoding=")
            cures = Cure(*(f"Mend that and save it as UTF-8, or name its encoding {way}." for way in ways))
            raise HeedmapError(f"{self.name} is not valid {self.encoding} text{self._fault()}.", cures) from error

    def _fault(self) -> str:
        try:
            self.content.decode(self.encoding)  # whole, for the place in the file and not in a buffer
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(self.encoding, "replace")
            line = before.count("\n") + before.count("\r") - before.count("\r\n") + 1
            return f": line {line} has the byte 0x{error.object[error.start]:02X}"
        except UnicodeError:
            pass
        return ""
