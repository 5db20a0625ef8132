"""Train the starter models on the built-in corpus, with default settings. Name families to train only those."""

import sys

import heedmap
from heedmap.data.reading.sources import EXAMPLE_CORPUS
from heedmap.workspace.models import STARTERS


def main() -> None:
    corpus = heedmap.read_corpus(EXAMPLE_CORPUS)
    for family in sys.argv[1:] or ("tfidf", "han", "hwan", "heed"):
        model = heedmap.train_on_corpus(family, corpus, device="cpu")
        model.save(STARTERS / f"{EXAMPLE_CORPUS}-{family}")
        print(family, model.card.scores, flush=True)


if __name__ == "__main__":
    main()
