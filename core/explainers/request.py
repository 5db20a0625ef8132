"""What an explainer is given."""

from dataclasses import dataclass

from heedmap.core.document import Document
from heedmap.core.predictor import Predictor
from heedmap.core.progress import Progress
from heedmap.core.reading import Reading
from heedmap.core.target import Target


@dataclass(frozen=True)
class Request:
    model: Predictor
    document: Document  # holds at least one word
    reading: Reading
    target: Target
    seed: int
    samples: int | None  # None leaves the number to the method
    seconds: float | None  # a time budget, for a method that can refine
    progress: Progress
