"""Test accuracy with default settings. Prints one JSON line a corpus and model."""

import argparse
import json
import os
import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import heedmap
from benchmarks import corpora

CORPORA = "sotu,bbc,bbcsport,r8,ohsumed_single,20ng"
VARIANTS = [f"hwan:{feature}:{fusion}" for fusion in ("add", "mul", "concat") for feature in ("tfidf", "tf", "bow")]


def measure(options: argparse.Namespace, cell: tuple[str, str]) -> dict[str, object]:
    corpus, model, seed, device = corpora.read(options.folder, cell[0]), cell[1], options.seed, options.device
    family, *variant = model.split(":")
    settings = dict(zip(("feature", "fusion", "learn_fusion"), variant, strict=False))
    cards = [
        heedmap.train_on_corpus(family, split, seed=seed, device=device, **settings).card
        for split in corpora.splits(corpus)
    ]
    scores = [card.scores for card in cards]
    accuracy = np.average(
        [each["test_accuracy"] for each in scores], weights=[each["test_documents"] for each in scores]
    )
    return {
        "corpus": corpus.name,
        "model": model,
        "seed": seed,
        "accuracy": round(100 * accuracy, 2),
        "seconds_a_fit": round(np.mean([card.seconds for card in cards]), 1),
        "learned": {name: round(np.mean([card.learned[name] for card in cards]), 2) for name in cards[0].learned},
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),  # Linux counts KiB
    }


def main() -> None:
    parser = corpora.parser(__doc__)
    parser.add_argument("--corpora", default=CORPORA)
    parser.add_argument("--models", default="tfidf,han", help="families, hwan:FEATURE:FUSION[:false], or `variants`")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    models = options.models.replace("variants", ",".join(VARIANTS)).split(",")
    cells = [(corpus, model) for model in models for corpus in options.corpora.split(",")]
    # One thread, since rounding follows the thread count; a new process a cell, so that the peak memory is its own.
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(options.workers, max_tasks_per_child=1) as pool:
        for row in pool.map(partial(measure, options), cells):
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
