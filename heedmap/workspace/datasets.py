"""Datasets by path or by name, and those kept in the workspace."""

import gzip
import json
import os
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from heedmap.core.errors import HeedmapError, listing
from heedmap.core.system.progress import Progress, Update, silent
from heedmap.core.system.storage import Format
from heedmap.data.catalogue import CATALOGUE, read_published
from heedmap.data.corpus import Corpus
from heedmap.data.quality.health import Health, check_health
from heedmap.data.reading.sources import EXAMPLE_CORPUS, example_corpus, read_file_corpus
from heedmap.data.reading.table import ColumnName, ReadOptions
from heedmap.workspace.store import MALFORMED, Shelf

DATASET = Format("dataset", 1, "rows", ".json.gz")
DATASETS = Shelf(DATASET, lambda name: name == EXAMPLE_CORPUS, "built-in dataset")


@dataclass(frozen=True)
class StoredDataset:
    """What can be told of a dataset without reading its rows."""

    name: str
    revision: str  # changes with every save
    created: str
    credit: str
    health: Health

    @classmethod
    def of(cls, folder: Path, manifest: dict[str, Any]) -> "StoredDataset":
        health = replace(Health.from_dict(manifest["health"]), dataset=folder.name)
        return cls(folder.name, manifest["rows"]["file"], manifest["created"], manifest["credit"], health)


def read_corpus(
    source: str | os.PathLike[str],
    *,
    text_column: str | Sequence[str] | None = None,
    label_column: ColumnName = None,
    split_column: ColumnName = None,
    group_column: ColumnName = None,
    id_column: ColumnName = None,
    encoding: str | None = None,
    sheet: str | None = None,
    merge_labels: bool = False,
    progress: Progress = silent,
) -> Corpus:
    """Read a table, a folder or archive of documents, a stored dataset, or a corpus of the catalogue.

    Columns that are not named are found; several text columns are joined, and False means that there is no such
    column. Rows without a text or a label are left out, and counted in `Corpus.left_out`.
    """
    if not isinstance(source, str | os.PathLike) or source == "":
        raise HeedmapError(f"A corpus cannot be read from {source!r:.40}.", "Give a path or a dataset's name.")
    texts = tuple(text_column) if isinstance(text_column, list | tuple) else (str(text_column or ""),)
    options = ReadOptions(texts, label_column, split_column, group_column, encoding, sheet, merge_labels, id_column)
    if not is_named(source):
        if not os.path.exists(path := Path(source).expanduser()):  # noqa: PTH110 - Path.exists raises on a long name
            names = listing(list(dict.fromkeys([EXAMPLE_CORPUS, *DATASETS.folders(), *CATALOGUE])))
            raise HeedmapError(f"There is no file or folder {path}.", f"Check the path, or name one of: {names}.")
        return read_file_corpus(path, options, progress)
    if any((options.text_column, label_column, split_column, group_column, id_column, sheet)):
        raise HeedmapError(f"The columns of {source} were settled when it was stored.", "Leave out the column options.")
    corpus = _read_named(str(source), progress)
    if label_column is False:
        corpus.labels = [""] * len(corpus)
    if split_column is False:
        corpus.splits = [None] * len(corpus)
    if group_column is False:
        corpus.groups = [None] * len(corpus)
    return corpus.with_merged_labels() if merge_labels else corpus


def is_named(source: object) -> bool:
    """A stored dataset wins over a path of that name, but a path wins over a download."""
    if not isinstance(source, str):
        return False
    return (
        source == EXAMPLE_CORPUS or source in DATASETS.folders() or (source in CATALOGUE and not Path(source).exists())
    )


def inspect(corpus: Corpus, *, progress: Progress = silent) -> Health:
    """The health report: balance, lengths, repeats, conflicts, leaks and giveaways."""
    return check_health(require_corpus(corpus), progress)


def require_corpus(corpus: object) -> Corpus:
    if not isinstance(corpus, Corpus):
        raise HeedmapError(f"Expected a corpus, not {type(corpus).__name__}.", "Pass what heedmap.read_corpus returns.")
    if not corpus:
        raise HeedmapError(f"{corpus.name} holds no text.", "Give a corpus with some rows.")
    return corpus


def store_dataset(
    corpus: Corpus,
    name: str | None = None,
    *,
    overwrite: bool = False,
    health: Health | None = None,
    progress: Progress = silent,
) -> str:
    """Keep a corpus in the workspace with its health report, by default under its own name. Returns the name."""
    require_corpus(corpus)
    name = DATASETS.free_name(corpus.name) if name is None else name
    DATASETS.folder_for(name, overwrite=overwrite)
    health = health or check_health(corpus, progress)
    progress(Update("Saving the dataset"))
    manifest = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "credit": corpus.credit,
        "health": health.to_dict(),
    }
    rows = gzip.compress(json.dumps(vars(corpus)).encode(), compresslevel=1)
    DATASETS.save(name, lambda folder: DATASET.write(folder, manifest, rows), overwrite=overwrite)
    return name


def fetch_dataset(
    name: str, copy: str | os.PathLike[str] | None = None, *, overwrite: bool = False, progress: Progress = silent
) -> Corpus:
    """Store a corpus of the catalogue: from its publisher, or from a `copy` of the publisher's archive or folder."""
    if name in CATALOGUE:
        DATASETS.folder_for(name, overwrite=overwrite)
    corpus = read_published(name, Path(copy).expanduser() if copy else None, progress)
    store_dataset(corpus, name, overwrite=overwrite, progress=progress)
    return corpus


def stored_datasets() -> tuple[list[StoredDataset], list[str]]:
    """The user's datasets that can be read, and what is wrong with each of the others."""
    return DATASETS.listed(DATASETS.folders(), StoredDataset.of)


def stored_dataset(name: str) -> StoredDataset:
    return DATASETS.described(name, DATASETS.folders(), StoredDataset.of)


def revision_of(name: str) -> str:
    return name if name == EXAMPLE_CORPUS else stored_dataset(name).revision


def rename_dataset(name: str, new_name: str) -> None:
    DATASETS.rename(name, new_name)


def delete_dataset(name: str) -> None:
    DATASETS.delete(name)


def _read_named(name: str, progress: Progress) -> Corpus:
    if name == EXAMPLE_CORPUS:
        return example_corpus()
    if name not in DATASETS.folders():
        return fetch_dataset(name, progress=progress)
    folder = DATASETS.root / name
    try:
        corpus = Corpus(**json.loads(gzip.decompress(DATASET.read(folder)[1])))
        # JSON has no tuples and no counters.
        return replace(
            corpus,
            name=name,
            rationales=[[(start, end) for start, end in spans] for spans in corpus.rationales],
            left_out=Counter(corpus.left_out),
            warnings=tuple(corpus.warnings),
            columns={role: tuple(names) for role, names in corpus.columns.items()},
        )
    except (OSError, EOFError, zlib.error, *MALFORMED) as error:
        raise DATASET.damaged(folder, error) from error
