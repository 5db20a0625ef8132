"""LIME as the `lime` package computes it, with bounded memory and a weight for every word."""

import numpy as np

from heedmap.core.arrays import Floats, Mask
from heedmap.core.explain.black_box import logits_keeping
from heedmap.core.explain.explanation import Finding, Layer
from heedmap.core.explain.methods.request import Request

SAMPLES = 5_000
MOST_CELLS = 25_000_000  # samples x distinct words: the package holds several dense copies of that matrix


def explain(request: Request) -> Finding:
    from lime.lime_text import LimeTextExplainer

    document = request.document
    terms = int(document.term_of_word.max()) + 1
    wanted = request.samples or SAMPLES
    samples = min(wanted, MOST_CELLS // terms)

    def words_kept(stand_in: str) -> Mask:
        kept = np.zeros(terms, bool)
        kept[np.array(stand_in.split(), int)] = True
        return kept[document.term_of_word]

    def probabilities(stand_ins: list[str]) -> Floats:
        logits = logits_keeping(request.model, document, map(words_kept, stand_ins), request.progress, samples)
        return request.target.probability(logits)[:, None]

    # The package builds all its copies of the text at once. It gets "0 1 2 ...", one number a distinct word,
    # which draws the very same samples, and the real copies are built a batch at a time.
    explainer = LimeTextExplainer(feature_selection="none", random_state=request.seed)
    result = explainer.explain_instance(
        " ".join(map(str, range(terms))), probabilities, labels=(0,), num_samples=samples
    )
    by_term = np.zeros(terms)
    for term, weight in result.local_exp[0]:
        by_term[term] = weight

    words = np.where(request.reading.unread, 0, by_term[document.term_of_word])
    sentences = document.sum_by_sentence(words / document.term_counts)
    layer = Layer("Probability that the word adds, all its occurrences together", True, words, sentences)
    notices = []
    if samples < wanted:
        notices.append(f"LIME drew {samples:,} samples instead of {wanted:,}, to bound memory on so long a text.")
    if samples < 2 * terms:
        notices.append(f"{samples:,} samples are few for {terms:,} distinct words, so LIME's weights are noisy.")
    return Finding({"weight": layer}, {"samples": samples, "training_r2": float(result.score)}, tuple(notices))
