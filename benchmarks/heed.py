"""Heed's accuracy, its two forms of the value, its training time beside HAN's, and its speed on a long text."""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

import heedmap
from benchmarks import corpora
from benchmarks.faithfulness import COLUMNS, held_out, print_rows
from benchmarks.scaling import sample_text
from heedmap.cli.terminal import parse_assignments
from heedmap.core.model.card import Card
from heedmap.core.model.training_set import TrainingSet
from heedmap.core.stats.intervals import share_interval
from heedmap.models.shared.validation import divide

LONG_TEXT = 20_000  # words


def print_row(*cells: object, header: bool = False) -> None:
    print(f"| {' | '.join(map(str, cells))} |" + f"\n{'|---' * len(cells)}|" * header, flush=True)


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def trained(corpus: heedmap.Corpus, cache: Path, variant: str, **settings: str) -> heedmap.Classifier:
    """Kept in `cache`, like its checkpoints: a long run that is stopped goes on where it was."""
    name = "-".join(filter(None, [corpus.name, "heed", variant, *map("=".join, settings.items())]))
    if not (cache / name).exists():
        checkpoint = cache / "checkpoints" / name
        heedmap.train_on_corpus("heed", corpus, device="cpu", checkpoint=checkpoint, **settings).save(cache / name)
    return heedmap.load(cache / name, device="cpu")


def without_repeats(corpus: heedmap.Corpus) -> heedmap.Corpus:
    """A test text that is also a training text is left unscored."""
    learned = set(corpus.training_part().texts)
    rows = zip(corpus.texts, corpus.splits, strict=True)
    return corpus.select([row for row, (text, split) in enumerate(rows) if split != "test" or text not in learned])


def accuracy(options: argparse.Namespace) -> None:
    print_row("Corpus", "Splits", "Test texts", "Accuracy", "Epoch kept", "The network's share", header=True)
    for name in options.corpora or ["ohsumed_single", "20ng", "imdb", "r8", "bbc", "sotu"]:
        splits = islice(corpora.splits(corpora.read(options.folder, name)), options.folds)
        cards = [
            trained(without_repeats(split), options.cache, str(fold or ""), **parse_assignments(options.set)).card
            for fold, split in enumerate(splits)
        ]
        texts = round(sum(card.scores["test_documents"] for card in cards))
        hits = round(sum(card.scores["test_documents"] * card.scores["test_accuracy"] for card in cards))
        epochs = ", ".join(f"{card.learned['best_epoch']:.0f} of {len(card.history)}" for card in cards)
        share = np.mean([card.learned["network_share"] for card in cards])
        print_row(name, len(cards), f"{texts:,}", share_interval(hits, texts).as_percent(), epochs, f"{share:.0%}")


def forms(options: argparse.Namespace) -> None:
    """On the validation texts, so that the test texts have no say in the choice. The term model has learned them."""
    print_row(*COLUMNS, header=True)
    for name in options.corpora or ["movie_rationales"]:
        training = held_out(options.folder, name).training_part()
        data = TrainingSet.of(training.texts, training.labels, training.groups)
        for anchored in ("true", "false"):
            model = trained(training, options.cache, "untested", anchored=anchored)
            validation = training.select(divide(data, model.settings.validation_share, model.seed, Card())[1].tolist())
            validation = replace(validation, name=f"{name}, anchored={anchored}", splits=["test"] * len(validation))
            model.card.scores["test_accuracy"] = model.card.learned["mixed_accuracy"]
            print_rows(model, validation, ["evidence", "lime"], options.documents)


def training(options: argparse.Namespace) -> None:
    print_row("Corpus", "han", "heed", "Ratio", header=True)
    for name in options.corpora or ["bbcsport"]:
        part = held_out(options.folder, name).training_part()
        heedmap.train("heed", part.texts[::20], part.labels[::20], device="cpu", epochs=1)  # imports what both need
        times, cells = [], []
        for family in ("han", "heed"):
            started = time.process_time()
            model = heedmap.train(family, part.texts, part.labels, device="cpu")
            times.append(time.process_time() - started)
            cells.append(f"{times[-1]:.0f} s, {len(model.card.history)} epochs")
        print_row(name, *cells, f"{times[1] / times[0]:.2f}")


def long_text(options: argparse.Namespace) -> None:
    model, text = heedmap.load("sotu-heed", device="cpu"), sample_text(LONG_TEXT)
    works = {
        "prediction": partial(model.predict_proba, [text]),
        **{method: partial(heedmap.explain, model, text, method) for method in ("evidence", "lime")},
    }
    heedmap.explain(model, "A first call imports what it needs.", "lime")
    times = {name: float(np.median([seconds(work) for _ in range(3)])) for name, work in works.items()}
    print_row("Words", *times, "lime / evidence", header=True)
    print_row(
        f"{LONG_TEXT:,}", *(f"{each:.2f} s" for each in times.values()), f"{times['lime'] / times['evidence']:.0f}"
    )


PARTS = {"accuracy": accuracy, "forms": forms, "training": training, "long-text": long_text}


def main() -> None:
    parser = corpora.parser(__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--corpora", nargs="+")
    parser.add_argument("--folds", type=int, default=corpora.FOLDS, help="accuracy: run only the first few")
    parser.add_argument("--set", action="append", metavar="NAME=VALUE", help="accuracy: a setting")
    parser.add_argument("--documents", type=int, default=50, help="forms: the texts explained")
    options = parser.parse_args()
    PARTS[options.part](options)


if __name__ == "__main__":
    main()
