"""Labelling every row of a file, each with the sentence that speaks most for its label."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from heedmap.core.explain.budget import QUICK_CALLS, calls_line
from heedmap.core.explain.methods import check_method, explain_document
from heedmap.core.model.capabilities import Metered
from heedmap.core.model.classifier import Model
from heedmap.core.model.training_set import Label
from heedmap.core.render.exports import rows_as_csv
from heedmap.core.system.progress import Progress, Update, announce, silent
from heedmap.core.text.document import Document
from heedmap.data.reading.sources import read_table
from heedmap.data.reading.table import ReadOptions, Table, as_text
from heedmap.data.reading.tabulating import settled_columns, texts_of
from heedmap.evaluating.class_words import quick_effort, quick_method
from heedmap.evaluating.outputs import batches
from heedmap.models.external.code.classifiers import as_model
from heedmap.workspace.datasets import is_named, read_corpus

NO_EVIDENCE = "none"
_ADDED = ("predicted_label", "confidence", "evidence", "note")


class Prediction(NamedTuple):
    label: Label | None  # None for a row without words
    confidence: float | None
    evidence: str
    note: str


@dataclass(frozen=True, repr=False)
class PredictedTable:
    table: Table
    predictions: list[Prediction]  # one a row of the table
    notices: list[str]

    def to_csv(self) -> str:
        """The file's own columns, then the predictions. No cell can run as a formula."""
        rows = (
            [*map(as_text, cells), as_text(label), "" if confidence is None else round(confidence, 4), *said]
            for cells, (label, confidence, *said) in zip(self.table.rows, self.predictions, strict=True)
        )
        return rows_as_csv(chain([self._header()], rows))

    def to_dicts(self) -> list[dict[str, Any]]:
        header, rows = self._header(), zip(self.table.rows, self.predictions, strict=True)
        return [dict(zip(header, [*map(as_text, cells), *found], strict=True)) for cells, found in rows]

    def _header(self) -> list[str]:
        """A file that was predicted before, or repeats a name, keeps all its columns."""
        names: list[str] = []
        for name in (*self.table.header, *_ADDED):
            while name in names:
                name += "_2"
            names.append(name)
        return names


def evidence_method(kind: type[Model]) -> str:
    """None where each row's would cost many calls."""
    return NO_EVIDENCE if issubclass(kind, Metered) else quick_method(kind)


def predict_file(
    model: Any,
    source: str | os.PathLike[str],
    evidence: str | None = None,
    *,
    text_column: str | Sequence[str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    class_names: Iterable[Label] | None = None,
    progress: Progress = silent,
) -> PredictedTable:
    """Label every row of a file, each with the sentence that speaks most for its label.

    Args:
        model: What `explain` takes.
        source: A table, folder, archive or stored dataset.
        evidence: The method that finds the sentence, or `none`. By default an exact one, or else LIME; `none`
            for a model with a budget of calls.
        text_column: As for `read_corpus`, like the next two.
        encoding: Detected if left out.
        sheet: Of a workbook that has several.
        class_names: For a function: the names of its columns.
        progress: A function that receives each update.

    Returns:
        The rows with their predictions, for `to_csv` or `to_dicts`.

    Example:
        print(heedmap.predict_file(model, "sotu", "none").to_dicts()[0]["predicted_label"])
    """
    model = as_model(model, class_names)
    method = evidence or evidence_method(type(model))
    if method != NO_EVIDENCE:
        check_method(model, method)
    names = (text_column,) if isinstance(text_column, str) else tuple(text_column or ())
    options = ReadOptions(names, False, False, False, encoding, sheet)
    table = _stored_table(str(source)) if is_named(source) else read_table(Path(source).expanduser(), options, progress)
    columns = settled_columns(table, options)
    texts, classes = texts_of(table, columns), model.classes_.tolist()
    predictions: list[Prediction] = []
    announce(progress, prediction_budget(model, texts, method != NO_EVIDENCE))
    for documents in batches(texts, "", silent, model.texts_at_once):
        worded = [document for document in documents if document.tokens]
        rows = iter(model.probabilities(worded) if worded else ())
        for document in documents:
            progress(Update("Labelling the rows", len(predictions), len(texts)))
            if document.tokens:
                row = next(rows)
                label, note = classes[row.argmax()], " ".join(model.reading(document).notices())
                predictions.append(Prediction(label, float(row.max()), _evidence(model, document, method, label), note))
            else:
                predictions.append(Prediction(None, None, "", "No words to read."))
    skipped = table.left_out + Counter(table.passed_over)
    notices = [*table.warnings, *columns.guesses, *(f"Not in the result, {why}: {n:,}." for why, n in skipped.items())]
    if noted := sum(bool(each.note) for each in predictions):
        notices.append(f"Rows with a caution in the note column: {noted:,}.")
    return PredictedTable(table, predictions, notices)


def prediction_budget(model: Model, texts: Sequence[str], evidence: bool) -> str:
    calls = model.unasked(texts) + evidence * QUICK_CALLS * len(texts) if isinstance(model, Metered) else 0
    return calls_line(model, "Labelling", calls)


def predict_documents(model: Model, texts: Iterable[str]) -> list[dict[str, Any]]:
    """Each text's label, probabilities and notices, as JSON can hold them."""
    documents, classes = list(map(Document, texts)), model.classes_.tolist()
    return [
        {
            "label": classes[row.argmax()],
            "probability": float(row.max()),
            "probabilities": dict(zip(map(str, classes), row.tolist(), strict=True)),
            "notices": model.reading(document).notices(),
        }
        for document, row in zip(documents, model.probabilities(documents), strict=True)
    ]


def _stored_table(name: str) -> Table:
    corpus = read_corpus(name)
    columns = {"id": corpus.ids, "text": corpus.texts} | ({"label": corpus.labels} if corpus.classes else {})
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(corpus.name, list(columns), rows, list(range(1, len(rows) + 1)), "row")


def _evidence(model: Model, document: Document, method: str, label: Label) -> str:
    if method == NO_EVIDENCE:
        return ""
    if len(document.sentence_lengths) == 1:
        return document.text.strip()
    found = explain_document(model, document, method, label, samples=quick_effort(model))
    best = int(found.layer.sentences.argmax())
    return found.sentences[best].text if found.layer.sentences[best] > 0 else ""
