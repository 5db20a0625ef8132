"""From a path or a name to a corpus."""

import os
from pathlib import Path

from heedmap.core.errors import HeedmapError
from heedmap.data.columns import ColumnChoice
from heedmap.data.corpus import Corpus
from heedmap.data.decoding import decode, read_bytes
from heedmap.data.folders import read_class_folders
from heedmap.data.tables import read_table

EXAMPLE_CORPUS = "sotu"
CATALOGUE = {EXAMPLE_CORPUS: Path(__file__).with_name("sotu.jsonl.gz")}
MAX_TABLE_BYTES = 1_000_000_000
_JSON_LINES = (".jsonl", ".ndjson")
TABLES = (".csv", ".tsv", *_JSON_LINES)


def read_corpus(
    source: str | os.PathLike[str],
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    """Read a CSV, TSV or JSONL file (plain or gzipped), a folder of class folders, or the built-in `sotu`.

    Rows without a text or a label are left out, and counted in `Corpus.left_out`.
    """
    if not isinstance(source, str | os.PathLike) or source == "":
        raise HeedmapError(f"A corpus cannot be read from {source!r:.40}. Give a path or a built-in name.")
    if source in CATALOGUE:
        path, encoding = CATALOGUE[str(source)], "utf-8"
    else:
        path = Path(source).expanduser()
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
        raise HeedmapError(
            f"There is no file or folder {path}. Check the path, or name one of: {', '.join(CATALOGUE)}."
        )
    if path.is_dir():
        corpus = Corpus(path.resolve().name)
        read_class_folders(path, corpus, encoding)
    else:
        unpacked = path.with_suffix("") if path.suffix.lower() == ".gz" else path
        if unpacked.suffix.lower() not in TABLES:
            raise HeedmapError(f"{path.name} is not a table that Heedmap reads. Save it as {', '.join(TABLES)}.")
        corpus = Corpus(unpacked.stem)
        text = decode(read_bytes(path, MAX_TABLE_BYTES), path.name, encoding)
        columns = ColumnChoice(text_column, label_column)
        read_table(text, path.name, corpus, columns, json_lines=unpacked.suffix.lower() in _JSON_LINES)
    if not corpus:
        raise HeedmapError(" ".join([f"{path} has no text with a label. Check its content.", *corpus.notices()]))
    return corpus
