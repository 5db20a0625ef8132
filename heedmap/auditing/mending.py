"""Training a model again without the cues that it goes by."""

from dataclasses import replace

from heedmap.core.model.classifier import Model
from heedmap.core.system.progress import Progress, silent
from heedmap.data.corpus import Corpus, Split
from heedmap.data.quality.boilerplate import BOILERPLATE, trim
from heedmap.data.quality.cues import Cue
from heedmap.data.writing.corpus import table_file


def without_cues(corpus: Corpus, cues: list[Cue], model: Model, progress: Progress) -> Corpus:
    """The rows that the model never saw stay its test, so that the new one can be set beside it."""
    if "test" not in corpus.splits and (seen := corpus.seen_by(model)) is not None and seen.any() and not seen.all():
        splits: list[Split] = ["train" if each else "test" for each in seen.tolist()]
        corpus = replace(corpus, splits=splits)
    return _trimmed(corpus, cues, progress)


def table_without(corpus: Corpus, cues: list[Cue]) -> bytes:
    """As CSV, for a model that is trained elsewhere."""
    return table_file(_trimmed(corpus, cues, silent), "trimmed.csv")[0]


def _trimmed(corpus: Corpus, cues: list[Cue], progress: Progress) -> Corpus:
    kinds = [cue.kind for cue in cues if cue.kind in BOILERPLATE]
    return trim(corpus, kinds, phrases=[cue for cue in cues if cue.kind not in BOILERPLATE], progress=progress)
