"""The project's source, for the tests that read it."""

import ast
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = ("heedmap", "core", "data", "models", "pages")


@cache
def source_files():
    """Each file's tree, by its path from the root. The links in heedmap/ are not followed."""
    paths = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    own = (path for path in paths if path.resolve() == path)
    return {path.relative_to(ROOT).as_posix(): ast.parse(path.read_text("utf-8")) for path in own}
