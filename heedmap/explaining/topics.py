"""What only some models can show: their topics, and the training texts that they remember."""

from typing import Any, NamedTuple

from heedmap.core.errors import HeedmapError
from heedmap.core.explain.methods import find_target
from heedmap.core.model.capabilities import OffersNeighbours, OffersTopics
from heedmap.core.model.classifier import Model
from heedmap.core.model.topics import Topic
from heedmap.core.model.training_set import Label, text_hashes
from heedmap.core.render.plain import plain
from heedmap.core.text.document import Document
from heedmap.data.corpus import Corpus
from heedmap.data.reading.sources import EXAMPLE_CORPUS
from heedmap.workspace import datasets


class Similar(NamedTuple):
    label: Label
    similarity: float
    text: str | None  # a model keeps no text; None if its dataset is not stored under its name


def topics(
    model: Model, text: str | None = None, label: Label | None = None, count: int = 5, *, against: Label | None = None
) -> list[Topic]:
    """All of an LDA or LSA model's topics, or the `count` that weigh most for a class of one text."""
    if not isinstance(model, OffersTopics):
        raise HeedmapError(f"{getattr(model, 'name', 'This model')} has no topics.", "Train an lda or an lsa model.")
    if text is None:
        return model.topics().listed(list(map(str, model.classes_)))
    label = model.predict([text])[0] if label is None else label
    return model.topics().in_text(model.transform([text])[0], find_target(model, label, against), str(label), count)


def own_dataset(model: Model) -> str | None:
    return model.card.dataset if model.card.dataset in (EXAMPLE_CORPUS, *datasets.DATASETS.folders()) else None


def similar_texts(model: OffersNeighbours, text: str, corpus: Corpus | None, count: int = 5) -> list[Similar]:
    texts = dict(zip(text_hashes(corpus.texts).tolist(), corpus.texts, strict=True)) if corpus else {}
    return [
        Similar(each.label, each.similarity, texts.get(each.text_hash))
        for each in model.neighbours(Document(text), count)
    ]


def of_text(model: Model, text: str, label: Label | None, against: Label | None) -> dict[str, Any]:
    """Whichever of the two the model has, as JSON can hold it."""
    if isinstance(model, OffersNeighbours):
        name = own_dataset(model)
        return {"similar": plain(similar_texts(model, text, datasets.read_corpus(name) if name else None))}
    return {"topics": plain(topics(model, text, label, against=against))} if isinstance(model, OffersTopics) else {}
