"""From a path to a table or a corpus."""

import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from heedmap.core.errors import HeedmapError, listing
from heedmap.core.system.progress import Progress, Update, silent
from heedmap.data.corpus import Corpus
from heedmap.data.reading.archives import ARCHIVES, Member, members_of
from heedmap.data.reading.decoding import Decoded, read_bytes, unpack
from heedmap.data.reading.folders import is_document, read_class_folders
from heedmap.data.reading.formats import READERS
from heedmap.data.reading.formats.delimited import delimited_table
from heedmap.data.reading.formats.fasttext import has_label, read_fasttext
from heedmap.data.reading.joining import joined_parts, part_named
from heedmap.data.reading.limits import check_size
from heedmap.data.reading.table import ReadOptions, Table
from heedmap.data.reading.tabulating import to_corpus

EXAMPLE_CORPUS = "sotu"
EXAMPLE_FILE = Path(__file__).parents[1] / "sotu.jsonl.gz"
# These may be a document as well as a dataset, so the content decides.
TEXT_SUFFIXES = (".txt", ".train", ".valid", ".dev", ".test")


def table_suffix(name: str) -> str | None:
    """Its key in READERS, if the name is a table's, plain or gzipped."""
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    return suffix if suffix in READERS else None


def holds_many(path: str) -> bool:
    """Is this a dataset's path, rather than one document's?"""
    if _is_text(path) and os.path.isfile(path):  # noqa: PTH113 - as in read_table
        with suppress(OSError), Path(path).open("rb") as file:
            return _starts_with_label(file.read(100))
    return bool(table_suffix(path)) or path.lower().endswith(ARCHIVES) or os.path.isdir(path)  # noqa: PTH112


def stem_of(path: Path) -> str:
    name = path.resolve().name
    endings = [ending + packed for ending in (*ARCHIVES, *READERS, ".txt") for packed in (".gz", "")]
    return next((name[: -len(ending)] for ending in endings if name.lower().endswith(ending)), name)


def read_table(path: Path, options: ReadOptions, progress: Progress = silent) -> Table:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
        raise HeedmapError(f"There is no file or folder {path}.", "Check the path.")
    progress(Update(f"Reading {path.name}"))
    if path.is_dir() or path.name.lower().endswith(ARCHIVES):
        return read_collection(members_of(path), path.resolve().name, options, progress)
    if table_suffix(path.name) or _is_text(path.name):
        return _table_of(read_bytes(path), path.name, options)
    raise _no_dataset(path.name)


def read_file_corpus(path: Path, options: ReadOptions, progress: Progress = silent) -> Corpus:
    return to_corpus(read_table(path, options, progress), stem_of(path), options)


def example_corpus() -> Corpus:
    return read_file_corpus(EXAMPLE_FILE, ReadOptions(encoding="utf-8"))


def read_collection(members: list[Member], name: str, options: ReadOptions, progress: Progress) -> Table:
    """Documents, or else the one table that was packed for sending, or a table for each part."""
    tables = [member for member in members if member.read and table_suffix(member.path)]
    parts = [member for member in tables if part_named(member.parts)] or _fasttext_parts(members)
    documents = [
        member for member in members if is_document(member) and not (_is_text(member.path) and member in parts)
    ]
    others = [each for each in documents if not each.parts[-1].lower().startswith(("readme", "licen"))]
    if _is_split(parts) and all(len(each.parts) <= len(parts[0].parts) for each in others):
        read, unpacked = [], 0
        for member in parts:
            check_size(unpacked := unpacked + len(content := _content(member)), f"{name}, unpacked,")
            table = _table_of(content, member.parts[-1], options)
            table.file = "/".join(member.parts[-1 if part_named(member.parts[-1:]) else -2 :])
            read.append((part_named(member.parts) or "", table))
        table = joined_parts(read, name)
        if rest := [member.path for member in members if member not in parts]:
            table.warnings.append(f"Not read, since their names say neither train nor test: {listing(rest)}.")
        return table
    if not tables or others:
        return read_class_folders(members, name, options, progress)
    if len(tables) > 1:
        raise HeedmapError(
            f"{name} holds several tables: {listing([member.path for member in tables])}.",
            "Give one of them, name them train and test, or join them with a split column.",
        )
    table = _table_of(_content(tables[0]), tables[0].parts[-1], options)
    return replace(table, left_out=table.left_out + Counter({"files beside the table": len(members) - 1}))


def _is_split(parts: list[Member]) -> bool:
    """Are there several parts, each one file or its shards? train.csv beside train.json may be the same rows."""
    spellings = {(part_named(each.parts), re.sub(r"\d{3,}(-of-\d+.*)?", "", each.path)) for each in parts}
    return len(spellings) == len({part for part, _ in spellings}) > 1


def _fasttext_parts(members: list[Member]) -> list[Member]:
    named = [each for each in members if each.read and _is_text(each.path) and part_named(each.parts[-1:])]
    return named if all(_starts_with_label(_content(each)) for each in named) else []


def _content(member: Member) -> bytes:
    assert member.read is not None
    check_size(member.size, member.path)
    try:
        return unpack(member.read(), member.path)
    except OSError as error:
        raise HeedmapError(f"Could not read {member.path}: {error.strerror}.", "Check its permissions.") from error


def _is_text(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(TEXT_SUFFIXES)


def _starts_with_label(content: bytes) -> bool:
    return b"__label__" in content[:20]


def _table_of(content: bytes, file: str, options: ReadOptions) -> Table:
    if suffix := table_suffix(file):
        return READERS[suffix](content, file, options)
    source = Decoded.of(content, file, options.encoding)
    start = list(islice(filter(str.strip, source.lines()), 20))
    if any(map(has_label, start)):
        return read_fasttext(source)
    if 2 * sum("\t" in line.strip() for line in start) > len(start):  # as Excel saves "Text"
        return delimited_table(source, options)
    raise _no_dataset(file)


def _no_dataset(file: str) -> HeedmapError:
    return HeedmapError(
        f"{file} is not a dataset that Heedmap reads"
        + ": it has neither fastText's labels nor columns between tabs" * _is_text(file)
        + ".",
        "Save it as .csv, .tsv, .xlsx, .json, .jsonl or .parquet, or give a folder, zip or tar of documents.",
    )
