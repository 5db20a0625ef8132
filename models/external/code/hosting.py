"""Heedmap's end of the line to a host process, which is started when it is needed and again after a failure."""

import base64
import hashlib
import json
import os
import queue
import subprocess
import threading
import weakref
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from heedmap.core.errors import Cure, HeedmapError, first_line
from heedmap.core.system.processes import child_environment, python_module
from heedmap.models.external.answers import Unreadable
from heedmap.models.external.settings import CodeSettings

_LOADING_SECONDS = 600


@dataclass
class Location:
    """Where a user's code is."""

    source: str
    folder: str  # in which it runs, since it may open files by relative paths
    file: str | None = None
    sha256: str | None = None

    def verify(self) -> None:
        if self.file and file_hash(self.file) != self.sha256:
            again = "If that was meant, add the model again"
            raise HeedmapError(
                f"{self.file} has changed since the model was added.",
                Cure(
                    "Ask whoever runs this dashboard to add the model again.",
                    f"{again} with --overwrite.",
                    f"{again} with overwrite=True.",
                ),
            )


def file_hash(file: str) -> str:
    try:
        status = Path(file).stat()
        return _hash(file, (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))
    except OSError as error:
        raise HeedmapError(f"Could not read {file}: {first_line(error)}.", "Check the path and the file.") from error


@lru_cache(maxsize=64)
def _hash(file: str, stamp: tuple[int, ...]) -> str:
    with Path(file).open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


class Host:
    def __init__(self, location: Location, pickled: bytes | None, settings: CodeSettings) -> None:
        self.location, self.pickled, self.settings = location, pickled, settings
        self._lock = threading.RLock()
        self._line: _Line | None = None

    def start(self) -> dict[str, Any]:
        """What the model says of itself."""
        with self._lock:
            self.location.verify()
            line, pickled = _Line(self.location), self.pickled and base64.b64encode(self.pickled).decode()
            about: dict[str, Any] = line.exchange(
                ["open", self.location.source, pickled, self.settings.column, self.settings.multi_label],
                _LOADING_SECONDS,
            )
            self._line = line
            return about

    def call(self, method: str, *arguments: Any) -> Any:
        with self._lock:
            if not (self._line and self._line.alive):
                self.start()
            assert self._line
            return self._line.exchange([method, *arguments], self.settings.timeout)


class _Line:
    def __init__(self, location: Location) -> None:
        self._source = location.source
        self._process = subprocess.Popen(
            python_module("heedmap.models.external.code.host"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=location.folder if Path(location.folder).is_dir() else os.curdir,
            env=child_environment(),
        )
        self._replies: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=_listen, args=(self._process.stdout, self._replies), daemon=True).start()
        self._end = weakref.finalize(self, _end, self._process)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def exchange(self, request: list[Any], seconds: float) -> Any:
        assert self._process.stdin
        line = b""
        try:
            with suppress(OSError):  # it has ended, which the reply will show
                self._process.stdin.write(json.dumps(request).encode() + b"\n")
                self._process.stdin.flush()
            line = self._replies.get(timeout=seconds)
        except queue.Empty:
            raise HeedmapError(
                f"{self._source} gave no answer in {seconds:g} s, and was stopped.",
                "If it is only slow, add it again with a higher timeout or a lower batch.",
            ) from None
        finally:
            if not line:  # a late reply would be taken for the next request's
                self._end()
        if not line:
            raise HeedmapError(
                f"{self._source} crashed (exit code {self._process.returncode}).", "Run it alone to see why."
            )
        reply = json.loads(line)
        if "error" in reply:
            raise HeedmapError(reply["error"][0], Cure(*reply["error"][1]))
        if "unreadable" in reply:
            raise Unreadable(*reply["unreadable"])
        return reply["result"]


def _listen(lines: IO[bytes], replies: "queue.Queue[bytes]") -> None:
    with lines:
        for line in lines:
            replies.put(line)
    replies.put(b"")


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(subprocess.TimeoutExpired):
        process.wait(0.2)  # one that is crashing gets to give its own exit code
    process.kill()
    process.wait()
    with suppress(OSError):
        assert process.stdin
        process.stdin.close()
