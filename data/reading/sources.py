"""From a path to a table or a corpus."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from heedmap.core.errors import HeedmapError, listing
from heedmap.core.system.progress import Progress, Update, silent
from heedmap.data.corpus import Corpus
from heedmap.data.reading.archives import ARCHIVES, Member, members_of
from heedmap.data.reading.decoding import read_bytes, unpack
from heedmap.data.reading.folders import is_document, read_class_folders
from heedmap.data.reading.formats import READERS
from heedmap.data.reading.limits import check_size
from heedmap.data.reading.table import ReadOptions, Table
from heedmap.data.reading.tabulating import to_corpus

EXAMPLE_CORPUS = "sotu"
EXAMPLE_FILE = Path(__file__).parents[1] / "sotu.jsonl.gz"


def table_suffix(name: str) -> str | None:
    """Its key in READERS, if the name is a table's, plain or gzipped."""
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    return suffix if suffix in READERS else None


def holds_many(path: str) -> bool:
    """Is this a dataset's path, rather than one document's?"""
    return bool(table_suffix(path)) or path.lower().endswith(ARCHIVES) or os.path.isdir(path)  # noqa: PTH112


def stem_of(path: Path) -> str:
    name = path.resolve().name
    endings = [ending + packed for ending in (*ARCHIVES, *READERS) for packed in (".gz", "")]
    return next((name[: -len(ending)] for ending in endings if name.lower().endswith(ending)), name)


def read_table(path: Path, options: ReadOptions, progress: Progress = silent) -> Table:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
        raise HeedmapError(f"There is no file or folder {path}.", "Check the path.")
    progress(Update(f"Reading {path.name}"))
    if path.is_dir() or path.name.lower().endswith(ARCHIVES):
        return read_collection(members_of(path), path.resolve().name, options, progress)
    if suffix := table_suffix(path.name):
        return READERS[suffix](read_bytes(path), path.name, options)
    raise HeedmapError(
        f"{path.name} is not a dataset that Heedmap reads.",
        "Save it as .csv, .tsv, .xlsx, .json, .jsonl or .parquet, or give a folder, zip or tar of documents.",
    )


def read_file_corpus(path: Path, options: ReadOptions, progress: Progress = silent) -> Corpus:
    return to_corpus(read_table(path, options, progress), stem_of(path), options)


def example_corpus() -> Corpus:
    return read_file_corpus(EXAMPLE_FILE, ReadOptions(encoding="utf-8"))


def read_collection(members: list[Member], name: str, options: ReadOptions, progress: Progress) -> Table:
    """Documents, or else the one table that was packed for sending."""
    tables = [member for member in members if member.read and table_suffix(member.path)]
    documents = [member for member in members if is_document(member)]
    if not tables or not all(member.parts[-1].lower().startswith(("readme", "licen")) for member in documents):
        return read_class_folders(members, name, options.encoding, progress)
    if len(tables) > 1:
        raise HeedmapError(
            f"{name} holds several tables: {listing([member.path for member in tables])}.",
            "Give one of them, or join them with a split column.",
        )
    (member,) = tables
    assert member.read is not None
    check_size(member.size, member.path)
    try:
        content = unpack(member.read(), member.path)
    except OSError as error:
        raise HeedmapError(f"Could not read {member.path}: {error.strerror}.", "Check its permissions.") from error
    table = READERS[table_suffix(member.path) or ""](content, member.parts[-1], options)
    return replace(table, left_out=table.left_out + Counter({"files beside the table": len(members) - 1}))
