"""With MiniLM on BBCSport: chunk encoding against sentence-transformers, and LIME on bert-lstm against the package."""

import time
from collections import defaultdict

import numpy as np
from sentence_transformers import SentenceTransformer

import heedmap
from benchmarks import corpora
from benchmarks.lime_speed import lime_package, ours
from heedmap.core.explain.faithfulness import deletion_tests
from heedmap.core.model.target import Target
from heedmap.core.text.document import Document
from heedmap.models.shared.word_vectors import MINILM


def encoding(model: heedmap.Classifier, texts: list[str]) -> None:
    """Both start from the chunks' texts, so both pay for tokenising."""
    words = [Document(text).tokens for text in texts]
    chunks = [" ".join(each[start : start + 40]) for each in words for start in range(0, len(each), 40)]
    pretrained, theirs = model._pretrained, SentenceTransformer(MINILM, device="cpu")

    def encode(chunks: list[str], mixed: bool) -> np.ndarray:
        split = (
            pretrained.splitter.split(Document(each), limit=512, clean=False, chunk_words=None, cut=True)
            for each in chunks
        )
        return pretrained.encoder.encode([each.ids[0] for each in split], mixed)

    contenders = {
        "sentence-transformers": theirs.encode,
        "heedmap, float32": lambda chunks: encode(chunks, False),
        "heedmap, bfloat16": lambda chunks: encode(chunks, True),
    }
    seconds, vectors = defaultdict(list), {}
    for _ in range(3):
        for name, contender in contenders.items():
            started = time.perf_counter()
            vectors[name] = contender(chunks)
            seconds[name].append(time.perf_counter() - started)
    for name, found in vectors.items():
        cosines = (found * vectors["sentence-transformers"]).sum(axis=1) / np.linalg.norm(found, axis=1)
        print(
            f"{name}: {len(chunks) / min(seconds[name]):.0f} chunks a second, lowest cosine {cosines.min():.4f}",
            flush=True,
        )


def explaining(model: heedmap.Classifier, texts: list[str]) -> None:
    seconds, scores = defaultdict(list), defaultdict(list)
    ours(model, Document(texts[0][:200]), 0)
    for text in texts:
        document, weights, label = Document(text), {}, int(model.predict_proba([text])[0].argmax())
        for contender in (lime_package, ours):
            started = time.process_time()  # the package takes minutes, during which other work may come and go
            found = contender(model, document, label)[1]
            seconds[next(iter(found))].append(time.process_time() - started)
            weights |= found
        tests = deletion_tests(model, document, Target(label), weights)
        for name, result in tests.items():
            scores[name].append(result.comprehensiveness)
        print(f"{len(document.tokens)} words:", {name: round(each[-1], 3) for name, each in scores.items()})
        print("Processor seconds:", {name: round(each[-1], 1) for name, each in seconds.items()}, flush=True)
    for name, values in scores.items():
        timing = (
            f", {np.mean(seconds[name]):.2f} s, {sum(seconds['lime package']) / sum(seconds[name]):.1f} times faster"
            if name in seconds
            else ""
        )
        print(f"{name}: comprehensiveness {np.mean(values):.3f}{timing}")


def main() -> None:
    parser = corpora.parser(__doc__)
    parser.add_argument("--documents", type=int, default=4)
    parser.add_argument("--skip-encoding", action="store_true")
    options = parser.parse_args()
    corpus = corpora.read(options.folder, "bbcsport").with_test_part(0.2)
    model, test = corpora.trained("bert-lstm", corpus, options.cache, encoder=MINILM), corpus.test_part().texts
    if not options.skip_encoding:
        encoding(model, test[:60])
    explaining(model, [test[row] for row in np.random.default_rng(0).permutation(len(test))[: options.documents]])


if __name__ == "__main__":
    main()
