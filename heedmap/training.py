"""From texts or a corpus to a trained model."""

import os
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from heedmap.core.errors import HeedmapError
from heedmap.core.model.classifier import Model
from heedmap.core.model.settings import Settings
from heedmap.core.model.training_set import Label, as_documents
from heedmap.core.render.wording import duration
from heedmap.core.stats.metrics import classification_scores
from heedmap.core.system.progress import Progress, Update, silent
from heedmap.data.corpus import Corpus
from heedmap.models import model_class
from heedmap.workspace.datasets import read_corpus, require_corpus

_SLOW = 3_600  # seconds


def train(
    model: str,
    texts: Iterable[str],
    labels: Iterable[Label],
    seed: int = 0,
    *,
    device: str = "auto",
    preset: str = "default",
    groups: Iterable[Hashable | None] | None = None,
    progress: Progress = silent,
    checkpoint: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Model:
    """Train a model of the family `model`, such as "han". `heedmap models han` lists its settings.

    Texts that share a value in `groups` stay together when a part is held out for validation.
    """
    family = model_class(model)
    chosen = family.settings_type.build(settings, preset)
    classifier = family(chosen, seed=seed, device=device)
    external = chosen.external_corpus()
    external_texts = read_corpus(external).training_part().texts if external else None
    return classifier.fit(
        texts, labels, groups=groups, external_texts=external_texts, progress=progress, checkpoint=checkpoint
    )


def slow_advice(family: str, settings: Settings, texts: int, words: int, device: str, test_share: float) -> str:
    """What to say before a training that would take an hour or more; empty for any other."""
    kind = model_class(family)
    if (seconds := kind.training_seconds(settings, texts, words, device, test_share)) < _SLOW:
        return ""
    advice = f"{family} will take roughly {duration(seconds)} on this {'CPU' if device == 'cpu' else 'GPU'}."
    if lighter := settings.lighter():
        quicker = kind.training_seconds(replace(settings, **lighter), texts, words, device, test_share)
        advice += (
            f" With {' '.join(f'{name}={value}' for name, value in lighter.items())}, roughly {duration(quicker)}."
        )
    return advice


def train_on_corpus(
    model: str, corpus: Corpus, *, test_share: float = 0, progress: Progress = silent, **options: Any
) -> Model:
    """Train on the rows not marked as test. The model's card gets its scores on those that are.

    If no row is marked, `test_share` of them are held out for that.
    """
    require_corpus(corpus).require_labels("training")
    corpus = corpus.with_test_part(test_share)
    training, test = corpus.training_part(), corpus.test_part()
    if not training:
        raise HeedmapError(f"Every row of {corpus.name} is marked as test.", "Mark some as train, or drop the split.")
    trained = train(model, training.texts, training.labels, groups=training.groups, progress=progress, **options)
    card = trained.card
    if test_share and not test:
        card.notices.append("There were too few different texts to hold some out for a test.")
    card.dataset = corpus.name
    card.notices += corpus.notices()
    if test:
        progress(Update("Scoring the test texts"))
        predicted = trained.classes_[trained.outputs(as_documents(test.texts))[0].argmax(axis=1)]
        scores = classification_scores(test.labels, predicted.tolist())
        card.scores = {"test_documents": len(test), **{f"test_{name}": score for name, score in scores.items()}}
        if repeated := len(set(test.texts) & set(training.texts)):
            card.notices.append(f"Test texts that are also training texts, which flatters the score: {repeated:,}.")
    return trained
