"""Other processes of this very Heedmap, installed or not."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from heedmap.core.system.home import home


def python_module(name: str) -> list[str]:
    """It imports nothing from the folder that it runs in."""
    return [sys.executable, "-P", "-u", "-m", name]


def child_environment() -> dict[str, str]:
    package = Path(str(sys.modules["heedmap"].__file__)).parent
    paths = [str(package.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"HEEDMAP_HOME": str(home()), "PYTHONPATH": os.pathsep.join(paths)}


def give_way() -> None:
    """Lets other processes have the processor first."""
    if hasattr(os, "nice"):
        niceness = os.nice(5)
        # Linux shares the processor among sessions first, and `nice` only counts within one.
        if os.getsid(0) == os.getpid():
            with suppress(OSError):
                Path("/proc/self/autogroup").write_text(str(niceness))
