"""Texts and files for the tests."""

import io
import json
import random
import re
import tarfile
import time
import zipfile
from dataclasses import fields, replace
from pathlib import Path

import heedmap
from heedmap.models import model_class

FIXTURES = Path(__file__).parents[1] / "fixtures"
TICKETS = FIXTURES / "tickets.csv"
HARD = {
    row["id"]: row["text"] for row in map(json.loads, (FIXTURES / "documents.jsonl").read_text("utf-8").splitlines())
}

# One planted word decides each label. The classes do not arrive sorted.
PLANTED = {"shipping": "parcel", "access": "password", "billing": "invoice"}
FILLER = [
    f"{start}{end}" for start in ("ba", "de", "fi", "go", "lu") for end in ("mon", "rel", "tis", "vak", "zun", "pod")
]
QUICK = {
    "vectors": "random",
    "vector_size": 16,
    "hidden_size": 8,
    "epochs": 12,
    "learning_rate": 0.02,
    "dropout": 0.1,
    "word_dropout": 0.1,
}


SMALL_HAN = "han:vectors=random:vector_size=8:hidden_size=4:epochs=4"
SMALL = {"topics": 12, "vectors": "random", "vector_size": 16, "chunk_words": 6, "window": 1}


def quick(family, encoder):
    """Settings with which a family learns the planted words in a moment."""
    kind = model_class(family).settings_type
    names = {spec.name for spec in fields(kind)}
    if "hidden_size" in names:
        return QUICK
    chosen = {name: value for name, value in SMALL.items() if name in names}
    if "class_tags" in names:
        chosen["epochs"] = 80
    if family == "embeddings":
        return {"encoder": str(encoder / "bert"), "precision": "full"}
    if "encoder" in names:
        chosen |= {
            "encoder": str(encoder / (family if family in ("longformer", "modernbert") else "bert")),
            "precision": "full",
            "dropout": 0,
            "learning_rate": 3e-3,
            "epochs": 6,
        }
    if "max_tokens" in names:
        chosen |= {"encoder_learning_rate": 3e-3, "epochs": 3, "pooling": "mean", "batch_size": 8}
    return chosen


def planted_text(word, seed=0, sentences=3):
    draw = random.Random(seed)
    rows = [draw.choices(FILLER, k=draw.randint(4, 8)) for _ in range(sentences)]
    row = draw.choice(rows)
    row.insert(draw.randint(0, len(row)), word)
    return " ".join(" ".join(row).capitalize() + "." for row in rows)


def planted_corpus(size=150, seed=0):
    labels = [list(PLANTED)[row % len(PLANTED)] for row in range(size)]
    return [planted_text(PLANTED[label], seed * size + row, 1 + row % 4) for row, label in enumerate(labels)], labels


def topical_corpus(size=90, seed=0):
    """Each class also has filler of its own, so that a model that learns no word from the labels can part them."""
    texts, labels = planted_corpus(size, seed)
    own, draw = {label: FILLER[at::3] for at, label in enumerate(PLANTED)}, random.Random(seed)
    swapped = (
        re.sub("|".join(FILLER), lambda _, label=label: draw.choice(own[label]), text)
        for text, label in zip(texts, labels, strict=True)
    )
    return list(swapped), labels


def word_file(paragraphs, table=()):
    import docx

    document = docx.Document()
    document.add_paragraph(paragraphs[0])
    if table:
        for cell, text in zip(document.add_table(1, len(table)).rows[0].cells, table, strict=True):
            cell.text = text
    for paragraph in paragraphs[1:]:
        document.add_paragraph(paragraph)
    saved = io.BytesIO()
    document.save(saved)
    return saved.getvalue()


def pdf_file(pages, password=None):
    import pypdf
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = pypdf.PdfWriter()
    font = dictionary(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F1=font))
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    saved = io.BytesIO()
    writer.write(saved)
    return saved.getvalue()


def workbook(**sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def zipped(files):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return saved.getvalue()


def tarred(files, mode="w:gz"):
    saved = io.BytesIO()
    with tarfile.open(fileobj=saved, mode=mode) as archive:
        for name, content in files.items():
            entry, data = tarfile.TarInfo(name), content.encode() if isinstance(content, str) else content
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return saved.getvalue()


def corpus_of(texts, labels, splits=None, name="toy"):
    corpus = heedmap.Corpus(name)
    for row, (text, label) in enumerate(zip(texts, labels, strict=True)):
        corpus.add(f"r{row}", text, label, splits and splits[row])
    return corpus


MISLABELLED = (123, 126, 129)


def noisy_corpus():
    """The planted corpus with its last 30 rows as test, of which three about parcels are labelled billing."""
    texts, labels = planted_corpus()
    labels = ["billing" if row in MISLABELLED else label for row, label in enumerate(labels)]
    return corpus_of(texts, labels, ["train"] * 120 + ["test"] * 30, "noisy")


def mail_corpus():
    """Only the sender tells the label."""
    _, labels = planted_corpus(180)
    texts = [
        f"From: {PLANTED[label]}@example.org\nSubject: Hello\n\n{planted_text('bamon', row, 12)}\n> Gorel luzun."
        for row, label in enumerate(labels)
    ]
    return corpus_of(texts, labels, ["train"] * 90 + ["test"] * 90, "mail")


def unsplit(corpus, name):
    return replace(corpus, name=name, splits=[None] * len(corpus))


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def tagged_corpus(size=240, seed=0):
    """Several labels a text, or none. Each label's planted word has a sentence of its own."""
    draw, texts, labels = random.Random(seed), [], []
    for row in range(size):
        labels.append([label for label in PLANTED if draw.random() < 0.4])
        words = [PLANTED[label] for label in labels[-1]] + [draw.choice(FILLER)]
        draw.shuffle(words)
        texts.append(" ".join(planted_text(word, (seed * size + row) * 4 + at, 1) for at, word in enumerate(words)))
    return texts, labels
