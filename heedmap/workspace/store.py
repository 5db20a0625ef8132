"""The workspace's folder, and a shelf of named things in it that several processes may change at once."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from heedmap.core.errors import HeedmapError, first_line, unknown_name
from heedmap.core.system.home import home
from heedmap.core.system.storage import Format

T = TypeVar("T")
MALFORMED = (KeyError, TypeError, ValueError, RuntimeError, AttributeError, IndexError)
_NAME = re.compile(r"[^\W_](?:[\w.-]{0,58}\w)?")


@contextmanager
def locked(name: str) -> Iterator[None]:
    """The system drops the lock when its holder dies."""
    from filelock import FileLock

    try:
        (home() / "locks").mkdir(parents=True, exist_ok=True)
        with FileLock(home() / "locks" / name):
            yield
    except OSError as error:
        raise HeedmapError(
            f"Could not write in {home()}: {first_line(error)}.",
            "Free some space, or set HEEDMAP_HOME to another folder.",
        ) from error


def as_name(text: str) -> str:
    """A valid name that resembles `text`, with room for a suffix."""
    return re.sub(r"[^\w.-]+", "-", text)[:54].strip("._-") or "unnamed"


@dataclass(frozen=True)
class Shelf:
    format: Format
    is_built_in: Callable[[str], bool]
    built_in: str  # what those are called

    @property
    def root(self) -> Path:
        return home() / f"{self.format.noun}s"

    def folders(self) -> dict[str, Path]:
        """By name. A folder counts once its manifest is in place."""
        return {path.parent.name: path.parent for path in sorted(self.root.glob(f"*/{self.format.manifest}"))}

    def listed(self, folders: dict[str, Path], build: Callable[[Path, dict[str, Any]], T]) -> tuple[list[T], list[str]]:
        """Those that can be read, and what is wrong with each of the others."""
        found, problems = [], []
        for name, folder in folders.items():
            try:
                found.append(self._built(folder, build))
            except HeedmapError as error:
                problems.append(f"{name}: {error}")
            except (*MALFORMED, OSError) as error:
                problems.append(f"{name}: {self.format.damaged(folder, error)}")
        return found, problems

    def _built(self, folder: Path, build: Callable[[Path, dict[str, Any]], T]) -> T:
        manifest = self.format.read_manifest(folder)
        try:
            return build(folder, manifest)
        except FileNotFoundError:
            if self.format.read_manifest(folder) == manifest:
                raise
            return self._built(folder, build)  # a save replaced it meanwhile

    def described(self, name: str, folders: dict[str, Path], build: Callable[[Path, dict[str, Any]], T]) -> T:
        if not isinstance(name, str) or name not in folders:
            raise unknown_name(self.format.noun, name, folders)
        found, problems = self.listed({name: folders[name]}, build)
        if problems:
            raise HeedmapError(problems[0])
        return found[0]

    def folder_for(self, name: str, *, overwrite: bool = False) -> Path:
        """Where one of this name is to be saved."""
        noun = self.format.noun
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise HeedmapError(
                f"A {noun} cannot be named {name!r}.",
                "Use up to 60 letters, digits, dots, dashes and underscores, starting with a letter or digit.",
            )
        if self.is_built_in(name.lower()):
            raise HeedmapError(f"{name} is a {self.built_in}.", "Choose another name.")
        if (self.root / name / self.format.manifest).exists() and not overwrite:
            raise HeedmapError(
                f"There is a {noun} named {name} already.", "Choose another name, or replace it with --overwrite."
            )
        return self.root / name

    def free_name(self, wanted: str, taken: frozenset[str] = frozenset()) -> str:
        used, base = {name.lower() for name in (*self.folders(), *taken)}, as_name(wanted)
        names = (f"{base}-{number}" if number > 1 else base for number in range(1, len(used) + 3))
        return next(name for name in names if name.lower() not in used and not self.is_built_in(name.lower()))

    def save(self, name: str, write: Callable[[Path], None], *, overwrite: bool) -> Path:
        with locked(self.root.name):
            folder = self.folder_for(name, overwrite=overwrite)
            write(folder)
            # What an earlier save left when it was killed.
            kept = self.format.read_manifest(folder)[self.format.payload]["file"]
            for path in folder.iterdir():
                if path.name != kept and (self.format.is_payload(path.name) or path.suffix == ".partial"):
                    path.unlink(missing_ok=True)
        return folder

    def rename(self, name: str, new_name: str) -> None:
        with locked(self.root.name):
            folder, target = self.own_folder(name), self.folder_for(new_name, overwrite=True)
            if (target / self.format.manifest).exists():
                raise HeedmapError(f"There is a {self.format.noun} named {new_name} already.", "Choose another name.")
            shutil.rmtree(target, ignore_errors=True)  # with no manifest, it is the remains of a save
            folder.rename(target)

    def delete(self, name: str) -> None:
        with locked(self.root.name):
            folder = self.own_folder(name)
            if folder.is_symlink():
                folder.unlink()
            else:
                (folder / self.format.manifest).unlink()  # first, so that half of it is never listed
                shutil.rmtree(folder)

    def own_folder(self, name: str) -> Path:
        if isinstance(name, str) and name in self.folders():
            return self.root / name
        if isinstance(name, str) and self.is_built_in(name):
            raise HeedmapError(
                f"{name} is a {self.built_in}, which cannot be renamed or deleted.", "Name one of yours."
            )
        if not self.folders():
            raise HeedmapError(f"There is no {self.format.noun} {name!r}; none of your own is stored.")
        raise unknown_name(self.format.noun, name, self.folders())
