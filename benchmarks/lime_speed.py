"""Heedmap's LIME against the `lime` package and `shap`, on the same models and BBC test documents, in one run."""

import time
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from lime.lime_text import IndexedString, LimeTextExplainer

import heedmap
from benchmarks import corpora
from heedmap.core.arrays import Floats
from heedmap.core.explain.faithfulness import deletion_tests
from heedmap.core.model.target import Target
from heedmap.core.text.document import Document

Timed = tuple[float, dict[str, Floats]]  # seconds, and a weight for each of Heedmap's words under each name


def on_words(document: Document, by_character: Floats) -> Floats:
    return np.array([by_character[start:end].mean() for start, end in document.word_spans])


def lime_package(model: heedmap.Classifier, document: Document, label: int) -> Timed:
    """Timed at its defaults, which rank only ten words. The same samples are then refitted, untimed, to rank all."""
    answers = []

    def predict_proba(texts: list[str]) -> Floats:
        answers.append(model.predict_proba(texts))
        return answers[0]

    started = time.perf_counter()
    ten = LimeTextExplainer(random_state=0).explain_instance(document.text, predict_proba, labels=(label,))
    seconds = time.perf_counter() - started
    explainer = LimeTextExplainer(random_state=0, feature_selection="none")
    every = explainer.explain_instance(document.text, lambda _: answers[0], labels=(label,))
    indexed, weights = IndexedString(document.text), {}
    for name, explanation in (("lime package", ten), ("lime package, all words", every)):
        by_character = np.zeros(len(document.text))
        for feature, weight in explanation.local_exp[label]:
            for start in indexed.string_position(feature):
                by_character[int(start) : int(start) + len(indexed.word(feature))] = weight
        weights[name] = on_words(document, by_character)
    return seconds, weights


def shap_partition(model: heedmap.Classifier, document: Document, label: int) -> Timed:
    import shap

    started = time.perf_counter()
    masker = shap.maskers.Text(r"\W+")
    explainer = shap.PartitionExplainer(lambda texts: model.predict_proba(list(map(str, texts))), masker)
    result = explainer([document.text], silent=True)
    seconds = time.perf_counter() - started
    pieces = result.data[0]  # consecutive pieces of the text
    by_character = np.repeat(result.values[0][:, label], [len(piece) for piece in pieces])
    if not document.text.startswith("".join(pieces)):
        raise RuntimeError("shap's pieces do not line up with the text")
    padded = np.pad(by_character, (0, len(document.text) - len(by_character)))
    return seconds, {"shap partition": on_words(document, padded)}


def ours(method: str) -> Callable[[heedmap.Classifier, Document, int], Timed]:
    def run(model: heedmap.Classifier, document: Document, label: int) -> Timed:
        started = time.perf_counter()
        explanation = heedmap.explain(model, document.text, method)
        return time.perf_counter() - started, {f"heedmap {method}": explanation.layer.words}

    return run


def main() -> None:
    parser = corpora.parser(__doc__)
    parser.add_argument("--documents", type=int, default=20)
    options = parser.parse_args()
    corpus = next(corpora.splits(corpora.read(options.folder, "bbc")))
    test = corpus.test_part().texts
    texts = [test[row] for row in np.random.default_rng(0).permutation(len(test))[: options.documents]]
    contenders = (lime_package, shap_partition, ours("lime"))
    print("| Model | Method | Median seconds | Times faster | Comprehensiveness |\n|---|---|---|---|---|")
    for family in ("han", "hwan", "tfidf"):
        model = corpora.trained(family, corpus, options.cache)
        for contender in contenders:  # imports and compilation are nobody's running time
            contender(model, Document(texts[0][:200]), 0)
        seconds, scores = defaultdict(list), defaultdict(list)
        for text in texts:
            document, weights = Document(text), {}
            label = int(model.predict_proba([text])[0].argmax())
            for contender in contenders:
                taken, found = contender(model, document, label)
                seconds[next(iter(found))].append(taken)
                weights |= found
            for name, result in deletion_tests(model, document, Target(label), weights).items():
                scores[name].append(result.comprehensiveness)
        for name, values in scores.items():
            median = np.median(seconds[name]) if name in seconds else None
            timing = f"{median:.3f} | {np.median(seconds['lime package']) / median:.1f}" if median else " | "
            print(f"| {family} | {name} | {timing} | {np.mean(values):.3f} |", flush=True)


if __name__ == "__main__":
    main()
