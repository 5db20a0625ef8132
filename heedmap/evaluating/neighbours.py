"""Texts as points: the nearest training texts, and a map in two dimensions."""

from typing import Any, NamedTuple

import numpy as np

from heedmap.core.arrays import Floats, Ints
from heedmap.core.errors import HeedmapError
from heedmap.core.explain.methods import require_words
from heedmap.core.model.classifier import Model
from heedmap.core.system.progress import Progress, silent
from heedmap.core.text.document import Document
from heedmap.data.corpus import Corpus
from heedmap.evaluating.evaluation import Evaluation
from heedmap.evaluating.outputs import require_model, run_model, seen_in_training
from heedmap.workspace.datasets import require_corpus

MAP_POINTS = 2_000
_FEWEST_FOR_TSNE = 20
_DIMENSIONS = 50  # kept before t-SNE


class Neighbour(NamedTuple):
    row: int
    id: str
    label: str
    similarity: float  # the cosine between the two document vectors


class DocumentMap(NamedTuple):
    places: Ints  # among the texts scored: all of them, or a random MAP_POINTS
    points: Floats  # (places, 2)


def training_rows(model: Model, corpus: Corpus) -> list[int]:
    seen = seen_in_training(require_model(model), require_corpus(corpus))
    if seen is None or not seen.any():
        trained_on = f" ({model.card.dataset})" if model.card.dataset else ""
        raise HeedmapError(
            f"No text of {corpus.name} is a known training text of {model.name}.",
            f"Choose its own dataset{trained_on}.",
        )
    return np.flatnonzero(seen).tolist()


def nearest_among(
    model: Model, text: str, corpus: Corpus, rows: list[int], vectors: Any, count: int
) -> list[Neighbour]:
    from sklearn.metrics.pairwise import cosine_similarity

    similarities = cosine_similarity(vectors, model.outputs([require_words(Document(text))])[1])[:, 0]
    places = [place for place in np.argsort(-similarities, kind="stable")[:count].tolist() if similarities[place] > 0]
    return [
        Neighbour(row := rows[place], corpus.ids[row], corpus.labels[row], float(similarities[place]))
        for place in places
    ]


def nearest(model: Model, corpus: Corpus, text: str, count: int = 5, *, progress: Progress = silent) -> list[Neighbour]:
    """The model's training texts in `corpus` whose document vectors lie closest to that of `text`."""
    rows = training_rows(model, corpus)
    vectors = run_model(model, [corpus.texts[row] for row in rows], progress).vectors
    return nearest_among(model, text, corpus, rows, vectors, count)


def document_map(evaluation: Evaluation) -> DocumentMap:
    """t-SNE of the document vectors. Near points are alike; distances between clusters mean little."""
    return project(evaluation.outputs.vectors)


def project(vectors: Any) -> DocumentMap:
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import normalize

    places = np.sort(np.random.default_rng(0).permutation(vectors.shape[0])[:MAP_POINTS])
    unit = normalize(vectors[places])
    # Principal components by way of the similarities, which is the same for sparse and dense vectors.
    gram = unit @ unit.T
    gram = np.asarray(gram.toarray() if hasattr(gram, "toarray") else gram, float)
    sizes, axes = np.linalg.eigh(gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean())
    points = np.pad((axes * np.sqrt(sizes.clip(0)))[:, ::-1][:, :_DIMENSIONS], ((0, 0), (0, 1)))
    if len(places) >= _FEWEST_FOR_TSNE and sizes[-1] > 1e-4:
        points = TSNE(perplexity=min(30, len(places) / 4), max_iter=500, random_state=0).fit_transform(points)
    return DocumentMap(places, points[:, :2])
