"""Heedmap shows why a classifier labelled a long document as it did, and whether to believe it."""

from heedmap.core.classifier import Classifier
from heedmap.core.counterfactual import Flip
from heedmap.core.document import MAX_CHARACTERS
from heedmap.core.errors import HeedmapError
from heedmap.core.explanation import Explanation
from heedmap.core.reading import UnreadTextWarning
from heedmap.core.report import report_page as report
from heedmap.core.verdict import Check
from heedmap.data.corpus import Corpus
from heedmap.data.sources import read_corpus
from heedmap.explaining import check, explain, find_flip
from heedmap.study import Study, faithfulness
from heedmap.training import train, train_on_corpus
from heedmap.workspace import load, store

__all__ = [
    "MAX_CHARACTERS",
    "Check",
    "Classifier",
    "Corpus",
    "Explanation",
    "Flip",
    "HeedmapError",
    "Study",
    "UnreadTextWarning",
    "check",
    "explain",
    "faithfulness",
    "find_flip",
    "load",
    "read_corpus",
    "report",
    "store",
    "train",
    "train_on_corpus",
]
