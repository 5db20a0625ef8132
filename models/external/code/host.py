"""The process in which a user's code runs, so that its crash or hang ends nothing else. It speaks lines of JSON."""

import base64
import importlib
import importlib.util
import io
import json
import os
import queue
import sys
import threading
import traceback
import warnings
from functools import reduce
from pathlib import Path
from typing import IO, Any

from heedmap.core.errors import HeedmapError, first_line, listing
from heedmap.models.external.answers import Unreadable
from heedmap.models.external.code.adapter import Adapter


class Guest:
    adapter: Adapter

    def open(self, source: str, pickled: str | None, column: str | None, multi_label: bool | None) -> dict[str, Any]:
        """What the adapter knows of it, with the `file` that it came from and any `notices`."""
        sys.path.insert(0, str(Path.cwd()))
        notices: list[str] = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                model, file = _unpickled(pickled) if pickled else _found(source, notices)
            except HeedmapError:
                raise
            except (Exception, SystemExit) as error:
                traceback.print_exc()
                raise HeedmapError(
                    f"{source} could not be loaded ({type(error).__name__}: {first_line(error)}).",
                    "It must load in Heedmap's own Python, with all that it imports installed there.",
                ) from error
        old = {getattr(each.message, "original_sklearn_version", None) for each in caught} - {None}
        notices += [f"It was saved by scikit-learn {each}, which is not the one installed." for each in old]
        self.adapter = Adapter(model, column, multi_label)
        return self.adapter.about() | {"file": file, "notices": notices}


def _unpickled(pickled: str) -> tuple[Any, None]:
    import joblib

    return joblib.load(io.BytesIO(base64.b64decode(pickled))), None


def _found(source: str, notices: list[str]) -> tuple[Any, str | None]:
    if Path(source).is_file():
        sys.path.insert(0, str(Path(source).parent))  # for the modules of its own steps
        return _saved(Path(source), notices), source
    where, _, name = source.rpartition(":")
    if where.lower().endswith(".py"):
        sys.path.insert(0, str(Path(where).parent))
        stem = Path(where).stem
        spec = importlib.util.spec_from_file_location(stem + "_" * (stem in sys.modules), where)
        assert spec
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        # Not through the loader, whose cache of bytecode can miss an edit within the same second.
        exec(compile(Path(where).read_bytes(), where, "exec"), vars(module))
    else:
        module = importlib.import_module(where)
    try:
        return reduce(getattr, name.split("."), module), getattr(module, "__file__", None)
    except AttributeError as error:
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise HeedmapError(f"{where} has no {name}.", f"It defines: {listing(own) or 'no function'}.") from error


def _saved(file: Path, notices: list[str]) -> Any:
    if file.suffix.lower() != ".skops":
        import joblib

        return joblib.load(file)
    import skops.io

    if types := skops.io.get_untrusted_types(file=file):
        notices.append(f"Its file holds types that skops does not vouch for: {listing(types)}.")
    return skops.io.load(file, trusted=types)


def _listen(requests: IO[str], waiting: "queue.Queue[str]") -> None:
    for line in requests:
        waiting.put(line)
    os._exit(0)  # Heedmap has gone, so even a call that hangs must end


def main() -> None:
    # The user's code may print, or read its input.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting, guest = queue.Queue[str](), Guest()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    while True:
        method, *arguments = json.loads(waiting.get())
        try:
            reply = {"result": (guest.open if method == "open" else getattr(guest.adapter, method))(*arguments)}
        except HeedmapError as error:
            reply = {"error": [error.cause, error.cure]}
        except Unreadable as error:
            reply = {"unreadable": [str(error), error.cure]}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
