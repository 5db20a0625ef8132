"""How faithful each method is on BBC and on movie reviews, and how plausible where people marked their reasons."""

from pathlib import Path

import heedmap
from benchmarks import corpora

METHODS = {
    "han": ["attention", "lime", "gradients"],
    "hwan": ["attention", "lime", "gradients"],
    "tfidf": ["tfidf", "lime"],
}


def held_out(folder: Path, name: str) -> heedmap.Corpus:
    """The first fold. The reviews' own test part has no rationales, so it is dropped and the rest is folded."""
    corpus = corpora.read(folder, name).training_part()
    return next(corpora.splits(corpus))


def main() -> None:
    parser = corpora.parser(__doc__)
    parser.add_argument("--documents", type=int, default=50)
    options = parser.parse_args()
    print(
        "| Corpus | Model (accuracy) | Method | Comprehensiveness | Sufficiency | Plausibility |\n" + "|---" * 6 + "|"
    )
    for name in ("bbc", "movie_rationales"):
        corpus = held_out(options.folder, name)
        for family, methods in METHODS.items():
            model = corpora.trained(family, corpus, options.cache)
            study = heedmap.faithfulness(model, corpus, methods, options.documents)
            title = f"{family} ({model.card.scores['test_accuracy']:.1%})"
            for row in study.faithfulness:
                cells = [
                    name,
                    title,
                    row.method,
                    row.comprehensiveness,
                    row.sufficiency,
                    study.plausibility.get(row.method, ""),
                ]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
