"""Evidence against LIME on four kinds of transformer, over short IMDB reviews, which LIME can afford."""

import hashlib
import json
import time
from functools import partial
from pathlib import Path

import numpy as np

import heedmap
from benchmarks import corpora
from heedmap.core.explain.faithfulness import deletion_test
from heedmap.core.model.target import Target
from heedmap.core.stats.intervals import bootstrap
from heedmap.core.text.document import Document
from heedmap.models.shared.word_vectors import MINILM

SHORT, LONGER = range(40, 71), range(130, 221)  # words; the longer reviews are for DistilBERT
TRAINING_TEXTS = 400
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_FROZEN = {"fine_tune": "false", "pooling": "mean", "epochs": "40", "batch_size": "32"}
# But for the first, these are layers fitted on a frozen encoder.
MODELS: dict[str, tuple[str, dict[str, str]] | None] = {
    "distilbert-sst2": None,
    "minilm": ("bert-lstm", {"encoder": MINILM, "chunk_words": "20"}),
    "distilgpt2": ("bert", {"encoder": "distilbert/distilgpt2", **_FROZEN}),
    "modernbert": ("bert", {"encoder": "answerdotai/ModernBERT-base", **_FROZEN}),
}
COLUMNS = ["Model (accuracy)", "Method", "Comprehensiveness", "Lead of evidence", "Seconds", "Times evidence's"]


def short_reviews(folder: Path, documents: int, words: range) -> heedmap.Corpus:
    """Random draws from IMDB's own training and test parts."""
    imdb = corpora.read(folder, "imdb")
    rows: dict[str | None, list[int]] = {"train": [], "test": []}
    for row in np.random.default_rng(0).permutation(len(imdb)).tolist():
        text = imdb.texts[row]
        if len(text) < 10 * words.stop and len(Document(text).tokens) in words:
            rows[imdb.splits[row]].append(row)
    return imdb.select(rows["train"][:TRAINING_TEXTS] + rows["test"][:documents])


def model_of(name: str, corpus: heedmap.Corpus, cache: Path) -> heedmap.Classifier:
    if (recipe := MODELS[name]) is None:
        return heedmap.load(SST2, device="cpu", classes=corpus.classes)
    return corpora.trained(recipe[0], corpus, cache / name, **recipe[1])


def measure(model: heedmap.Classifier, text: str, method: str) -> list[float]:
    """Comprehensiveness and processor seconds."""
    document, started = Document(text), time.process_time()
    if method == "random":
        weights = np.random.default_rng(len(text)).random(len(document.tokens))
    else:
        weights = heedmap.explain(model, text, method).layer.words
    seconds = time.process_time() - started
    target = Target(int(model.logits([document])[0].argmax()))
    return [deletion_test(model, document, target, weights).comprehensiveness, seconds]


def remembered(model: heedmap.Classifier, text: str, method: str, folder: Path) -> list[float]:
    file = folder / f"{method}-{hashlib.sha256(text.encode()).hexdigest()[:16]}.json"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(measure(model, text, method)))
    return list(json.loads(file.read_text()))


def main() -> None:
    parser = corpora.parser(__doc__)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=MODELS)
    parser.add_argument("--methods", nargs="+", default=["lime", "random"], help="to set beside evidence")
    parser.add_argument("--documents", type=int, default=20)
    parser.add_argument(
        "--resume", action="store_true", help="keep those methods' results in the cache, and reuse them"
    )
    options = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n" + "|---" * len(COLUMNS) + "|")
    for name in options.models:
        corpus = short_reviews(options.folder, options.documents, SHORT if MODELS[name] else LONGER)
        model, test = model_of(name, corpus, options.cache), corpus.test_part()
        title = f"{name} ({np.mean(model.predict(test.texts) == test.labels):.0%})"
        other = partial(remembered, folder=options.cache / name / "results") if options.resume else measure
        evidence = np.array([measure(model, text, "evidence") for text in test.texts])
        for method in ["evidence", *options.methods]:
            found = evidence if method == "evidence" else np.array([other(model, text, method) for text in test.texts])
            cells = [
                title,
                method,
                bootstrap(found[:, 0].tolist(), 0),
                "" if method == "evidence" else bootstrap((evidence - found)[:, 0].tolist(), 0),
                "" if method == "random" else f"{np.median(found[:, 1]):.2f}",
                "" if method == "random" else f"{np.median(found[:, 1] / evidence[:, 1]):.0f}",
            ]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
