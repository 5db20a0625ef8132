"""Heedmap shows why a classifier labelled a long document as it did, and whether to believe it."""

from heedmap import jobs
from heedmap.benchmarking.api import benchmark, export_benchmark, stored_benchmark
from heedmap.benchmarking.leaderboard import Leaderboard
from heedmap.core.errors import HeedmapError
from heedmap.core.explain.explanation import Explanation
from heedmap.core.explain.flips import Flip
from heedmap.core.explain.verdict import Check
from heedmap.core.model.classifier import Classifier
from heedmap.core.model.reading import UnreadTextWarning
from heedmap.core.render.report import report_page as report
from heedmap.core.text.document import MAX_CHARACTERS
from heedmap.data.catalogue import CATALOGUE
from heedmap.data.corpus import Corpus
from heedmap.data.quality.boilerplate import trim
from heedmap.data.quality.health import Health
from heedmap.datasets import (
    delete_dataset,
    fetch_dataset,
    inspect,
    read_corpus,
    rename_dataset,
    store_dataset,
    stored_datasets,
)
from heedmap.evaluating.comparison import Comparison, compare
from heedmap.evaluating.contrast import Contrast, compare_on_text
from heedmap.evaluating.drivers import class_words
from heedmap.evaluating.evaluation import Evaluation, evaluate
from heedmap.evaluating.label_search import find_label_errors
from heedmap.evaluating.leaning import Shortcuts, shortcuts
from heedmap.evaluating.neighbours import document_map, nearest
from heedmap.evaluating.prediction import predict_file
from heedmap.explaining import check, explain, find_flip
from heedmap.insight import topics
from heedmap.study import Study, faithfulness
from heedmap.training import train, train_on_corpus
from heedmap.transfer import export_model, import_model
from heedmap.workspace import delete_model, load, rename_model, store, stored_model, stored_models

__version__ = "0.1.0"
__all__ = [
    "CATALOGUE",
    "MAX_CHARACTERS",
    "Check",
    "Classifier",
    "Comparison",
    "Contrast",
    "Corpus",
    "Evaluation",
    "Explanation",
    "Flip",
    "Health",
    "HeedmapError",
    "Leaderboard",
    "Shortcuts",
    "Study",
    "UnreadTextWarning",
    "benchmark",
    "check",
    "class_words",
    "compare",
    "compare_on_text",
    "delete_dataset",
    "delete_model",
    "document_map",
    "evaluate",
    "explain",
    "export_benchmark",
    "export_model",
    "faithfulness",
    "fetch_dataset",
    "find_flip",
    "find_label_errors",
    "import_model",
    "inspect",
    "jobs",
    "load",
    "nearest",
    "predict_file",
    "read_corpus",
    "rename_dataset",
    "rename_model",
    "report",
    "shortcuts",
    "store",
    "store_dataset",
    "stored_benchmark",
    "stored_datasets",
    "stored_model",
    "stored_models",
    "topics",
    "train",
    "train_on_corpus",
    "trim",
]
