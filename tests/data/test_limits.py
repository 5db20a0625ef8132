"""Each stated limit at its real size, just within it and just past it, in a process with capped memory and time.

The cases that take minutes run only with HEEDMAP_SLOW=1. test_formats.py tries the same checks with small limits.
"""

import gzip
import io
import os
import re
import resource
import subprocess
import sys
import zipfile

import pytest

from heedmap import MAX_CHARACTERS
from heedmap.benchmarking.grid.plan import MOST_CELLS
from heedmap.core.explain.methods import MOST_SAMPLES
from heedmap.core.model.training_set import MAX_CLASSES
from heedmap.data.reading import limits
from heedmap.data.reading.documents import MAX_DOCUMENT_BYTES
from heedmap.workspace import transfer
from heedmap.workspace.models import packed_model
from tests.support.samples import word_file

slow = pytest.mark.skipif(not os.environ.get("HEEDMAP_SLOW"), reason="set HEEDMAP_SLOW=1")
GB, MB = 10**9, 10**6
READ = "heedmap.read_corpus(file)"
pytestmark = pytest.mark.slow


def characters(file, extra):
    file.write_text(("Peace and war. " * 70_000)[: MAX_CHARACTERS + extra])
    return "heedmap.explain(heedmap.load('sotu-tfidf'), read_document(file).text)"


def samples(file, extra):
    return f"heedmap.explain(heedmap.load('sotu-tfidf'), 'Peace and war.', samples={MOST_SAMPLES + extra})"


def benchmark_cells(file, extra):
    return f"Plan(list(map(str, range({MOST_CELLS + extra}))), ['tfidf'], folds=1)"


def classes(file, extra):
    file.write_text(
        "text,label\n" + "".join(f"word{n} {end},c{n}\n" for n in range(MAX_CLASSES + extra) for end in "abc")
    )
    return f"heedmap.train_on_corpus('tfidf', {READ})"


def padded_zip(file, content, unpacked):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        missing = unpacked - sum(each.file_size for each in archive.infolist())
    file.write_bytes(content)
    with (
        zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("padding", "w", force_zip64=True) as padding,
    ):
        for start in range(0, missing, MB):
            padding.write(bytes(min(MB, missing - start)))


def document_bytes(file, extra):
    padded_zip(file, word_file(["Peace."]), MAX_DOCUMENT_BYTES + extra)
    return "read_document(file)"


def model_bytes(file, extra):
    padded_zip(file, packed_model("sotu-tfidf"), transfer.MAX_MODEL_BYTES + extra)
    return "heedmap.import_model(file)"


def unpacked_bytes(file, extra):
    row, header = b"a few words " * 8_333 + b"x,a\n", b"text,label\n"
    whole, rest = divmod(limits.MAX_BYTES + extra - len(header), len(row))
    file.write_bytes(gzip.compress(header) + gzip.compress(row) * whole + gzip.compress(b"x" * (rest - 3) + b",b\n"))
    return READ


def rows(file, extra):
    file.write_text("text,label\n" + "".join(f"text {n},{n % 2}\n" for n in range(limits.MAX_ROWS + extra)))
    return READ


def files(file, extra):
    with zipfile.ZipFile(file, "w") as archive:
        for number in range(limits.MAX_FILES + extra):
            archive.writestr(f"{number % 2}/{number}.txt", f"text {number}")
    return READ


def sheet_cells(file, extra):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["text", "label"], ["Peace at last", "a"], ["War again", "b"]):
        book.active.append(row)
    book.active.cell(10_000 + extra, limits.MAX_CELLS // 10_000, "stray")
    book.save(file)
    return READ


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
@pytest.mark.parametrize(
    ("build", "name", "extra", "memory"),
    [
        *(
            (build, name, extra, GB)
            for build, name in [(characters, "a.txt"), (samples, "-"), (benchmark_cells, "-"), (classes, "a.csv")]
            for extra in (0, 1)
        ),
        (document_bytes, "a.docx", 0, GB),
        (document_bytes, "a.docx", 1, GB),
        (sheet_cells, "a.xlsx", 1, GB),
        (unpacked_bytes, "a.csv.gz", 1, 3 * GB),
        pytest.param(sheet_cells, "a.xlsx", 0, 6 * GB, marks=slow),
        pytest.param(unpacked_bytes, "a.csv.gz", 0, 8 * GB, marks=slow),
        *(
            pytest.param(build, name, extra, 3 * GB, marks=slow)
            for build, name in [(rows, "a.csv"), (files, "a.zip"), (model_bytes, "a.heedmap")]
            for extra in (0, 1)
        ),
    ],
)
def test_a_limit(tmp_path, build, name, extra, memory):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (30 if extra else 300,) * 2)

    script = f"""
import pathlib, sys, heedmap
from heedmap.benchmarking.grid.plan import Plan
from heedmap.data.reading.documents import read_document
file = pathlib.Path(sys.argv[1])
try:
    {build(tmp_path / name, extra)}
    print("accepted")
except heedmap.HeedmapError as error:
    print("refused:", error)"""
    ended = subprocess.run(
        [sys.executable, "-c", script, tmp_path / name], preexec_fn=cap, text=True, capture_output=True
    )
    assert ended.stdout.startswith("refused" if extra else "accepted"), ended.stdout + ended.stderr
    assert not extra or re.search(r"\d,000|limit of \d", ended.stdout), "the refusal names the limit"
