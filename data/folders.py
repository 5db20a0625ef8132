"""Corpora stored as one folder a class, with or without train and test folders above them."""

from pathlib import Path

from heedmap.core.errors import HeedmapError, first_line
from heedmap.data.corpus import SPLIT_NAMES, Corpus, Split
from heedmap.data.documents import DOCUMENT_SUFFIXES, read_document


def read_class_folders(root: Path, corpus: Corpus, encoding: str | None) -> None:
    folders = _subfolders(root)
    while len(folders) == 1 and _split_of(folders[0]) is None and _subfolders(folders[0]):  # a wrapper folder
        root, folders = folders[0], _subfolders(folders[0])
    if not folders:
        raise HeedmapError(f"{root} has no class folders. Put each class's documents in a folder named after it.")
    is_split = any(_split_of(folder) and _subfolders(folder) for folder in folders)
    parts: list[tuple[Path, Split]] = (
        [(each, _required_split(each)) for each in folders] if is_split else [(root, None)]
    )
    for part, split in parts:
        for path in _visible(part):
            if path.is_dir():
                _read_class(path, split, root, corpus, encoding)
            else:
                corpus.left_out["files outside a class folder"] += 1


def _read_class(folder: Path, split: Split, root: Path, corpus: Corpus, encoding: str | None) -> None:
    for path in sorted(folder.rglob("*")):
        if path.is_dir() or any(map(_hidden, path.relative_to(folder).parts)):
            continue
        if path.suffix.lower() not in ("", *DOCUMENT_SUFFIXES):
            corpus.left_out[f"{path.suffix.lower()} files"] += 1
            continue
        found = read_document(path, encoding)
        corpus.warnings += found.notices
        corpus.add(path.relative_to(root).as_posix(), found.text, folder.name, split)


def _split_of(folder: Path) -> Split:
    """`train`, and also `20news-bydate-train`."""
    return SPLIT_NAMES.get(folder.name.casefold().replace("_", "-").rpartition("-")[2])


def _required_split(folder: Path) -> Split:
    split = _split_of(folder)
    if split is None:
        raise HeedmapError(f"{folder} lies beside the train or test folder but is neither. Move it into one of them.")
    return split


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not _hidden(path.name))
    except OSError as error:
        raise HeedmapError(f"Could not list {folder}: {first_line(error)}. Check its permissions.") from error


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if path.is_dir()]
