"""Modules that a released manual told people to import, and that have moved since. Their old names keep working."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "heedmap.core.capabilities": "heedmap.core.model.capabilities",
    "heedmap.core.document": "heedmap.core.text.document",
    "heedmap.core.explainers": "heedmap.core.explain.methods",
    "heedmap.core.explainers.request": "heedmap.core.explain.methods.request",
    "heedmap.core.explanation": "heedmap.core.explain.explanation",
    "heedmap.launcher": "heedmap.server.launcher",
    "heedmap.models.terms": "heedmap.models.classical.terms",
    "heedmap.models.tfidf": "heedmap.models.classical.tfidf",
}


class OldNames:
    """An import hook. An old name gives the very same module, so that there is one of each class."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """The default will do, since it is replaced at once."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


sys.meta_path.insert(0, OldNames())
