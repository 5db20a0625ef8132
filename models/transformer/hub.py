"""Finding a pretrained model: in a folder, in the download cache, or on the Hugging Face Hub."""

import io
import os
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from heedmap.core.errors import HeedmapError, first_line
from heedmap.core.system.progress import Progress, Update

_SMALL_FILES = ["*.json", "vocab.txt", "merges.txt", "*.model", "*_Dense/model.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # in order of preference


def local_folder(source: str) -> Path | None:
    """Without any download."""
    from huggingface_hub import try_to_load_from_cache

    if os.path.isdir(folder := Path(source).expanduser()):  # noqa: PTH112 - Path.is_dir raises on a long name
        return folder
    with suppress(ValueError):
        if isinstance(config := try_to_load_from_cache(source, "config.json"), str):
            return Path(config).parent
    return None


def fetch(source: str, progress: Progress) -> Path:
    """The folder of a Hub id, or the folder itself."""
    folder = local_folder(source)
    if folder and (folder == Path(source).expanduser() or _is_whole(folder)):
        return folder
    meters: list[Any] = []
    outcome: Future[Path] = Future()
    # In a thread, because the Hub's client reports from its own, where a page cannot draw.
    threading.Thread(target=_download, args=(source, meters, outcome), daemon=True).start()
    while wait([outcome], timeout=0.2).not_done:
        done, total = max(
            ((each.n, each.total) for each in meters if each.total), key=lambda each: each[1], default=(0, 1)
        )
        progress(Update(f"Downloading {source}", min(int(done), int(total)), int(total)))
    if error := outcome.exception():
        raise HeedmapError(
            f"Could not download {source} ({first_line(error)[:90]}).",
            "Check the name, or save the model's files in a folder and give that folder's path in its place.",
        ) from error
    return outcome.result()


def _is_whole(folder: Path) -> bool:
    """The weights are fetched last. Of a model in shards, the Hub is asked each time."""
    return (
        any((folder / name.replace("*", "")).exists() for name in _WEIGHTS)
        and (folder / "tokenizer_config.json").exists()
    )


def _download(source: str, meters: list[Any], outcome: "Future[Path]") -> None:
    from huggingface_hub import snapshot_download
    from tqdm import tqdm

    class Meter(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})
            meters.append(self)

    try:
        for weights in (None, *_WEIGHTS):
            wanted = [weights] if weights else _SMALL_FILES
            folder = Path(
                snapshot_download(source, allow_patterns=wanted, ignore_patterns=_OTHER_RUNTIMES, tqdm_class=Meter)
            )
            if weights and any(folder.glob(weights)):
                break
        outcome.set_result(folder)
    except Exception as error:  # the client lets through the errors of whichever HTTP library it uses
        outcome.set_exception(error)
