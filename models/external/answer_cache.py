"""A model's answers by the hashes of their texts, so that nothing is asked twice. No text is kept."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from threading import Lock

import numpy as np

from heedmap.core.arrays import Floats
from heedmap.core.errors import HeedmapError, first_line
from heedmap.core.system.home import home

_IN_MEMORY = 50_000  # answers


class AnswerCache:
    def __init__(self, name: str) -> None:
        self.file = home() / "cache" / "answers" / f"{name}.sqlite"
        self._recent: dict[bytes, Floats] = {}
        self._lock = Lock()

    def find(self, texts: Sequence[str]) -> dict[str, Floats]:
        keys = {text: _key(text) for text in texts}
        with self._lock:
            found = {text: self._recent[key] for text, key in keys.items() if key in self._recent}
        if len(found) < len(keys) and self.file.exists():
            with self._database() as database:
                for text in keys.keys() - found.keys():
                    if row := database.execute("select logits from answers where text = ?", [keys[text]]).fetchone():
                        found[text] = np.frombuffer(row[0])
        return found

    def keep(self, answers: Mapping[str, Floats], on_disk: bool) -> None:
        rows = {_key(text): np.asarray(logits, float) for text, logits in answers.items()}
        with self._lock:
            self._recent |= rows
            for key in list(islice(self._recent, max(len(self._recent) - _IN_MEMORY, 0))):
                del self._recent[key]
        if on_disk and rows:
            with self._database() as database:
                database.executemany("replace into answers values (?, ?)", [(k, v.tobytes()) for k, v in rows.items()])

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.file, timeout=60)) as database, database:
                database.execute("create table if not exists answers (text blob primary key, logits blob)")
                yield database
        except (OSError, sqlite3.Error) as error:
            raise HeedmapError(
                f"The model's answers cannot be kept in {self.file} ({first_line(error)}).",
                "Free some space, or delete that file if it is damaged.",
            ) from error


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]
