"""Starting another process of this very Heedmap, installed or not."""

import os
import sys
from pathlib import Path

from heedmap.core.home import home


def python_module(name: str) -> list[str]:
    """It imports nothing from the folder that it runs in."""
    return [sys.executable, "-P", "-u", "-m", name]


def child_environment() -> dict[str, str]:
    package = Path(str(sys.modules["heedmap"].__file__)).parent
    paths = [str(package.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"HEEDMAP_HOME": str(home()), "PYTHONPATH": os.pathsep.join(paths)}
