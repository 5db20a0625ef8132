import csv
import gzip
import io
import json

import pytest

import heedmap
from heedmap.data.reading import documents, limits
from heedmap.data.reading.documents import extract_text
from tests.support.samples import TICKETS, pdf_file, word_file

HEADER, *ROWS = csv.reader(io.StringIO(TICKETS.read_text("utf-8")))
CLEAN = ([row[1] for row in ROWS], [row[2] for row in ROWS])


def table(rows, separator=",", encoding="utf-8"):
    output = io.StringIO()
    csv.writer(output, delimiter=separator).writerows(rows)
    return output.getvalue().encode(encoding)


def read(tmp_path, content, name="t.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return heedmap.read_corpus(tmp_path / name, **options)


JSONL = "\n\n".join(json.dumps({"Text": text, "label": label}) for _, text, label in ROWS)
FORMS = {
    "clean.csv": TICKETS.read_bytes(),
    "semicolons.csv": table([HEADER, *ROWS], ";", "cp1252"),
    "unicode.tsv": table([HEADER, *ROWS], "\t", "utf-16"),
    "excel.CSV": b"\xef\xbb\xbfsep=;\r\n" + table([HEADER, *ROWS], ";"),
    "titled.csv": table([["Tickets, March", "", ""], [], HEADER, *ROWS[:3], ["", "", ""], *ROWS[3:], []]),
    "named.csv": table([["", " Content ", "CATEGORY", ""], *([*row[:2], f" {row[2]} ", ""] for row in ROWS)]),
    "joined.csv": table([HEADER, *ROWS[:5], HEADER, *ROWS[5:]]),
    "packed.csv.gz": gzip.compress(TICKETS.read_bytes()),
    "lines.jsonl": JSONL.encode("utf-8-sig"),
}


@pytest.mark.parametrize("name", FORMS)
def test_tables_as_people_save_them_give_the_clean_result(tmp_path, name):
    corpus = read(tmp_path, FORMS[name], name)
    assert (corpus.texts, corpus.labels) == CLEAN
    assert corpus.splits == [None] * 12
    assert ["'Café'" in notice for notice in corpus.notices()] == [True] * (name in ("semicolons.csv", "unicode.tsv"))


def test_labels_stay_text_and_rows_left_out_are_counted(tmp_path):
    corpus = read(tmp_path, "text,label,split\na,NA,Train\nb,None,TEST\nc,007,dev\n ,x,\nd,,\ne\n")
    assert (corpus.labels, corpus.splits) == (["NA", "None", "007"], ["train", "test", "train"])
    assert corpus.left_out == {"no text": 1, "no label": 2}


def test_labels_that_look_alike_are_pointed_out(tmp_path):
    (notice,) = read(tmp_path, "text,label\na,billing\nb,Billing\nc,billing.\nd,access\n").notices()
    assert "'billing', 'Billing', 'billing.' look alike" in notice


def test_columns_and_encoding_can_be_named(tmp_path):
    content = "Title\nmessage;team\nłódź;a\n".encode("cp1250")
    corpus = read(tmp_path, content, text_column="Message", label_column="team", encoding="cp1250")
    assert (corpus.texts, corpus.labels) == (["łódź"], ["a"])


def test_rationales_and_groups_are_read(tmp_path):
    corpus = read(tmp_path, '{"text": "a\u2028bc", "label": 1, "group": 7, "rationales": [[2, 4]]}', "t.jsonl")
    assert (corpus.labels, corpus.groups, corpus.rationales) == (["1"], ["7"], [[(2, 4)]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "text,label\n", "no text with a label"),
        (
            "t.csv",
            "first,team\na,b\n",
            "no column that is clearly the text; its header has: first, team.*text_column=",
        ),
        ("t.csv", "label\na\nb\n", "no column that is clearly the text"),
        ("t.csv", "text,class,category\na,b,c\n", "could be the label: class, category"),
        ("t.csv", "text,label\nfine,a\nhello, world,b\n", "Line 3.*3 cells under a header of 2"),
        ("t.csv", 'text,label\n"open,a\nnext,b\n', "Line 2.*not valid CSV"),
        ("t.csv", "text,label,split\na,b,exam\n", "line 2.*'exam'"),
        ("t.jsonl", '{"text": "a", "label": "b"}\n{oops', "Line 2.*not JSON"),
        ("t.jsonl", "[1]", "not a JSON object"),
        ("t.jsonl", '{"text": "a", "label": [["b"], "c"]}', "label on line 1.*list"),
        ("t.jsonl", '{"text": "a", "label": "b", "rationales": [[0, 9]]}', "not spans"),
        ("t.csv.gz", "not gzip", "Could not read"),
        ("t.ods", "x", r"Save it as \.csv"),
        ("t.xlsx", "x", "Could not read t.xlsx"),
        ("t.parquet", "x", "Could not read t.parquet"),
        ("t.zip", "x", "Could not read t.zip"),
    ],
)
def test_a_bad_table_gets_its_cause(tmp_path, name, content, message):
    with pytest.raises(heedmap.HeedmapError, match=message):
        read(tmp_path, content, name)


def test_limits_hold_for_cells_and_for_unpacked_size(tmp_path, monkeypatch):
    assert len(read(tmp_path, f"text,label\n{'a' * heedmap.MAX_CHARACTERS},b").texts[0]) == heedmap.MAX_CHARACTERS
    with pytest.raises(heedmap.HeedmapError, match=r"line 2.*1,000,000 characters"):
        read(tmp_path, f"text,label\n{'a' * heedmap.MAX_CHARACTERS}a,b")
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    with pytest.raises(heedmap.HeedmapError, match="limit of 1 MB"):
        read(tmp_path, gzip.compress(b"a" * 1_000_001), "t.csv.gz")


@pytest.mark.parametrize(
    ("above", "splits"), [(["", ""], [None, None]), (["wrap/news-Test/", "wrap/news-train/"], ["test", "train"])]
)
def test_class_folders(tmp_path, above, splits):
    files = {
        f"{above[0]}a/1.TXT": b"one",
        f"{above[1]}b/deep/2.docx": word_file(["two"]),
        f"{above[1]}b/photo.png": b"x",
    }
    files |= {f"{above[0]}a/.DS_Store": b"\0", "__MACOSX/a/1.txt": b"\0", f"{above[0]}README": b"about"}
    for name, content in files.items():
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "set" / name).write_bytes(content)
    corpus = heedmap.read_corpus(tmp_path / "set")
    assert (corpus.texts, corpus.labels, corpus.splits) == (["one", "two"], ["a", "b"], splits)
    assert corpus.left_out == {".png files": 1, "files outside a class folder": 1}


def test_a_missing_or_flat_folder_is_named(tmp_path):
    with pytest.raises(heedmap.HeedmapError, match="no class folders"):
        heedmap.read_corpus(tmp_path)
    with pytest.raises(heedmap.HeedmapError, match=r"no file or folder.*sotu"):
        heedmap.read_corpus("sotu2")


def test_word_tables_are_read_in_order():
    assert (
        extract_text(word_file(["Before", "After"], ["Left", "Right"]), "a.DOCX").text
        == "Before\n\nLeft\n\nRight\n\nAfter"
    )


def test_a_pdf_says_which_of_it_is_missing():
    found = extract_text(pdf_file(["First page.", "", "Third page."], password=""), "a.pdf")
    assert found.text == "First page.\n\nThird page."
    assert "no text on 1 of its 3 pages" in found.notices[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", pdf_file([""]), "may be a scan"),
        ("a.pdf", pdf_file(["Secret"], password="x"), "password"),
        ("a.pdf", b"junk", "Could not read a.pdf"),
        ("a.docx", b"junk", "Could not read a.docx"),
        ("a.doc", b"junk", r"\.docx"),
        ("a.txt", bytes(range(256)) * 4, "does not look like text"),
    ],
    ids=range(6),
)
def test_a_bad_document_gets_its_cause(name, content, message):
    with pytest.raises(heedmap.HeedmapError, match=message):
        extract_text(content, name)


def test_a_word_file_is_measured_unpacked(monkeypatch):
    content = word_file(["a" * 900_000])
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 1_000_000)
    with pytest.raises(heedmap.HeedmapError, match="unpacked"):
        extract_text(content, "a.docx")


def test_an_accent_late_in_a_long_file_is_read():
    text = "plain words " * 30_000 + "café"
    assert extract_text(text.encode(), "a.txt").text == text
