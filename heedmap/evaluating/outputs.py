"""Running a model over a corpus in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from heedmap.core.arrays import Floats, Ints, Tensors
from heedmap.core.model.classifier import Model
from heedmap.core.system.progress import Progress, Update
from heedmap.core.text.document import Document

_CHARACTERS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Outputs:
    """One row a text."""

    probabilities: Floats
    words: Ints  # (texts, 3): all, those past the length limit, and those unknown
    vectors: Any = None  # a numpy array, or a scipy one where they are sparse

    def tensors(self) -> Tensors:
        tensors: Tensors = {"probabilities": self.probabilities, "words": self.words}
        if not hasattr(self.vectors, "indptr"):
            return tensors if self.vectors is None else tensors | {"vectors": self.vectors}
        return tensors | {
            part: np.asarray(getattr(self.vectors, part)) for part in ("data", "indices", "indptr", "shape")
        }

    @classmethod
    def restore(cls, tensors: Tensors) -> "Outputs":
        from scipy.sparse import csr_matrix

        vectors = tensors.get("vectors")
        if "indptr" in tensors:
            vectors = csr_matrix((tensors["data"], tensors["indices"], tensors["indptr"]), tuple(tensors["shape"]))
        return cls(tensors["probabilities"], tensors["words"], vectors)


def batches(texts: Sequence[str], stage: str, progress: Progress, at_once: int) -> Iterator[list[Document]]:
    batch: list[Document] = []
    characters = 0
    progress(Update(stage, 0, len(texts) or 1))
    for done, text in enumerate(texts, 1):
        batch.append(Document(text))
        characters += len(text)
        if len(batch) == at_once or characters >= _CHARACTERS_AT_ONCE or done == len(texts):
            yield batch
            progress(Update(stage, done, len(texts)))
            batch, characters = [], 0


def run_model(model: Model, texts: Sequence[str], progress: Progress, *, vectors: bool = True) -> Outputs:
    from scipy.sparse import issparse, vstack

    logits, kept, words = [], [], []
    for documents in batches(texts, f"Reading the texts with {model.name}", progress, model.texts_at_once):
        found = model.outputs(documents) if vectors or not model.has_vectors else (model.logits(documents), None)
        logits.append(found[0])
        kept += [] if found[1] is None or not model.has_vectors else [found[1].astype(np.float32)]
        readings = map(model.reading, documents)
        words += [(len(each.unread), each.lost, each.unknown.sum()) for each in readings]
    stacked = None if not kept else vstack(kept, "csr") if issparse(kept[0]) else np.concatenate(kept)
    return Outputs(model.task.probabilities(np.concatenate(logits)), np.array(words, np.int64), stacked)
