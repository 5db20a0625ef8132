"""Chunk vectors on disk, by encoder and tokens, so that a second model on the same texts encodes nothing."""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np

from heedmap.core.arrays import Floats, Ints
from heedmap.core.errors import HeedmapError, first_line
from heedmap.core.home import home
from heedmap.core.progress import Progress, Update

MOST_VECTORS = 1_000_000  # 4 GB of BERT's; the oldest make room
_STORED_AT_ONCE = 1_000


def cached_vectors(
    windows: Sequence[Ints], encoder: str, encode: Callable[[list[Ints], Progress], Floats], progress: Progress
) -> tuple[Floats, float]:
    """With the seconds that those found once took. Stored as it goes, so that a run that is killed loses little."""
    keys = [hashlib.sha256(encoder.encode() + window.astype("<i8").tobytes()).digest()[:16] for window in windows]
    path, found, saved = home() / "cache" / "chunk-vectors.sqlite", {}, 0.0
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=120)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB, seconds REAL)")
            wanted = dict(zip(keys, windows, strict=True))
            for key in wanted:
                for vector, seconds in cache.execute(
                    "SELECT vector, seconds FROM vectors WHERE key = ?", (key,)
                ).fetchall():
                    found[key], saved = vector, saved + seconds
            missing = sorted(wanted.keys() - found.keys(), key=lambda key: (-len(wanted[key]), key))
            for start in range(0, len(missing), _STORED_AT_ONCE):
                part = missing[start : start + _STORED_AT_ONCE]

                def report(update: Update, start: int = start) -> None:
                    progress(Update("Encoding chunks", start + update.done, len(missing)))

                started = time.perf_counter()
                vectors = encode([wanted[key] for key in part], report).astype("<f4")
                each = (time.perf_counter() - started) / len(part)
                found.update(zip(part, map(np.ndarray.tobytes, vectors), strict=True))
                with cache:
                    cache.executemany(
                        "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", ((key, found[key], each) for key in part)
                    )
                    cache.execute(
                        "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?", (MOST_VECTORS,)
                    )
    except (OSError, sqlite3.Error) as error:
        raise HeedmapError(
            f"The cache {path} cannot be used ({first_line(error)}). Free some space, or delete it."
        ) from error
    return np.array([np.frombuffer(found[key], "<f4") for key in keys]), saved
