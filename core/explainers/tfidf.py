"""The exact weights of a model that is linear in its terms."""

from heedmap.core.capabilities import OffersTermWeights
from heedmap.core.explainers.request import Request
from heedmap.core.explanation import Finding, Layer


def explain(request: Request) -> Finding:
    assert isinstance(request.model, OffersTermWeights)
    document = request.document
    terms = request.model.term_weights(document, request.target)
    # Shared among a term's occurrences, so that the words add up to the model's score.
    shares = terms.contributions / document.term_counts
    by_sentence = document.sum_by_sentence(terms.weights / document.term_counts)
    return Finding(
        {
            "contribution": Layer("Exact part in the class's score", True, shares, document.sum_by_sentence(shares)),
            "weight": Layer(f"{terms.entry}, whatever the class", False, terms.weights, by_sentence),
        }
    )
