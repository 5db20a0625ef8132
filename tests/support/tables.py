"""A table with other columns, unlabelled rows, and wrong labels that one vendor gave."""

import csv
import json

import heedmap
from tests.support.samples import PLANTED, planted_text, tagged_corpus

ROWS, UNLABELLED = 180, 12
HEADER = ["Ticket", "Opened", "Message", "Vendor", "Category", "Amount"]
COLUMNS = {"text_column": "Message", "label_column": "Category", "id_column": "Ticket"}
CLASSES = sorted(PLANTED)
TRUTH = {f"T{row}": CLASSES[row % 3] for row in range(ROWS + UNLABELLED)}
WAITING = [f"T{row}" for row in range(7, 16 * UNLABELLED, 16)]
WRONG = [ticket for row, ticket in enumerate(TRUTH) if row % 10 == 4 and ticket not in WAITING]


def vendor_table(file, split=False):
    with file.open("w", newline="") as lines:
        table = csv.writer(lines)
        table.writerow([*HEADER, *["Split"] * split])
        for row, (ticket, truth) in enumerate(TRUTH.items()):
            label = "" if ticket in WAITING else CLASSES[(row + (ticket in WRONG)) % 3]
            vendor = "Careless" if row % 10 == 4 else ("North", "South")[row % 2]
            cells = [ticket, f"2024-{1 + row % 4:02}-{1 + row % 27:02}", planted_text(PLANTED[truth], row), vendor]
            table.writerow([*cells, label, row * 1.5 - 40, *[("Test", "Train", "dev")[row // 3 % 3]] * split])
    return file


def stored_table(folder, split=False):
    return heedmap.store_dataset(heedmap.read_corpus(vendor_table(folder / "tickets.csv", split), **COLUMNS))


TAGS_WAITING = ["T1", "T2", "T3"]


def stored_tags(folder):
    """Multi-label. T0 has the one wrong label."""
    texts, labels = tagged_corpus(120)
    labels[0] = sorted(set(labels[0]) ^ {"billing"})
    rows = [{"id": f"T{row}", "text": text, "labels": labels[row]} for row, text in enumerate(texts)]
    waiting = [row | {"labels": None} if row["id"] in TAGS_WAITING else row for row in rows]
    (folder / "tags.json").write_text(json.dumps(waiting))
    return heedmap.store_dataset(heedmap.read_corpus(folder / "tags.json"))
