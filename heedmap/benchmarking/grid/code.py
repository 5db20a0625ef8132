"""Which code a cell's result comes from, so that a result is not reused once that code has changed."""

import re
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

from heedmap.core.system.storage import digest
from heedmap.models import KINDS, model_class

_IMPORT = re.compile(r"^ *from heedmap\.((?:core|models)\.[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_PLUMBING = ("core.errors", "core.render", "core.system")
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "sentencex")
_PROTOCOL = ("benchmarking.grid.protocol", "benchmarking.cells.measuring", "benchmarking.cells.explaining")


@cache
def code_of(family: str) -> str:
    """A digest of its sources and its libraries' versions. Empty for a family that is gone."""
    if family not in KINDS:
        return ""
    versions = {}
    for library in (*_LIBRARIES, *model_class(family).libraries):
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return digest(sources_of(family), versions)[:12]


def sources_of(family: str) -> dict[str, str]:
    """By module: the family's, the protocol's, the explanation methods, and all they import of `core` and `models`."""
    methods = (f"core.explain.methods.{file.stem}" for file in _path("core.explain.methods").glob("[!_]*.py"))
    waiting, found = [f"models.{KINDS[family].rpartition('.')[0]}", *_PROTOCOL, *methods], {}
    while waiting:
        module = waiting.pop()
        if module not in found and not module.startswith(_PLUMBING) and (source := _source(module)):
            found[module] = source
            for imported, names in _IMPORT.findall(source):
                waiting += [imported, *(f"{imported}.{name}" for name in re.findall(r"\w+", names))]
    return found


@cache
def _source(module: str) -> str:
    """Empty if it is no module. It is read and not imported, which could load torch."""
    files = (_path(module).with_suffix(".py"), _path(module) / "__init__.py")
    # A name such as Document must not find document.py on a disk that ignores case.
    return next((file.read_text("utf-8") for file in files if module.islower() and file.is_file()), "")


def _path(module: str) -> Path:
    package, *inner = module.split(".")
    return Path(import_module(f"heedmap.{package}").__path__[0], *inner)
