"""The models whose words' evidence and one constant add up to the log-odds."""

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import heedmap
from heedmap.core.explain.black_box import logits_keeping
from heedmap.core.model.target import Target
from heedmap.core.system.progress import silent
from heedmap.core.text.deletions import Deletions
from heedmap.core.text.document import Document
from tests.support.samples import FILLER, HARD, PLANTED, planted_text, tagged_corpus, topical_corpus

EVERYTHING = {"word_pairs": True, "character_ngrams": 4, "class_odds": True}
SPARSE = [
    ("tfidf", {}),
    ("tfidf", {"word_pairs": True}),
    ("tfidf", {"character_ngrams": 3}),
    ("tfidf", {"class_odds": True}),
    ("tfidf", EVERYTHING),
    ("bow", EVERYTHING),
    ("bow", EVERYTHING | {"unit_length": False}),
]
BRIEF = {"epochs": 1, "opening_weight": 2}  # a sum is exact however little was learned
HEED = [("heed", {}), ("heed", BRIEF | {"anchored": False})]
EXACT = [*SPARSE, ("bow", {}), ("lsa", {}), ("psif", {}), *HEED, ("heed", BRIEF | {"max_sentences": 2, "max_words": 4})]
PIECES = [*FILLER, *PLANTED.values(), "the", "zxqv", "parcels", "订", "单", ". Bamon", ",", "\n\n"]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map(" ".join)
targets = st.sampled_from([Target(one, other) for one in range(3) for other in (None, 0, 1, 2) if one != other])


def named(variant):
    return ":".join([variant[0], *(f"{name}={value}" for name, value in variant[1].items())])


@pytest.fixture(scope="module", params=EXACT, ids=named)
def saved_and_loaded(request, toy, tmp_path_factory):
    model, folder = toy(request.param[0], topical_corpus, **request.param[1]), tmp_path_factory.mktemp("exact") / "m"
    model.save(folder)
    return model, heedmap.load(folder, device="cpu")


@settings(max_examples=25, suppress_health_check=[HealthCheck.differing_executors])
@given(text=texts, target=targets)
@example(text="", target=Target(0))
@example(text="parcel", target=Target(2, 0))
@example(text="zxqv", target=Target(1))
@example(text="the", target=Target(1, 2))
@example(text=planted_text("invoice", sentences=400), target=Target(0))
def test_the_evidence_and_the_constant_add_up_to_the_log_odds(saved_and_loaded, text, target):
    (model, loaded), document = saved_and_loaded, Document(text)
    found = loaded.evidence(document, target)
    assert found.words.sum() + found.constant == pytest.approx(target.log_odds(model.logits([document]))[0], abs=1e-3)
    assert not found.words[model.reading(document).unread].any()
    # A constant that took up whatever is left would pass the sum alone.
    blank = model.logits([Document("")])[0]
    if target.against is not None:
        assert found.constant == pytest.approx(blank[target.label] - blank[target.against], abs=1e-5)
    else:
        leads = blank[target.label] - np.delete(blank, target.label)
        assert leads.min() - np.log(2) - 1e-5 <= found.constant <= leads.max() + 1e-5


@pytest.mark.parametrize("variant", [("tfidf", EVERYTHING), ("lsa", {}), ("psif", {}), *HEED], ids=named)
@settings(max_examples=20, suppress_health_check=[HealthCheck.differing_executors])
@given(text=texts, labels=st.lists(st.integers(0, 2), max_size=3))
@example(text="", labels=[0])
@example(text=planted_text("invoice", sentences=400), labels=[0, 1, 2])
def test_with_several_labels_each_adds_up_to_its_own_log_odds(toy, variant, text, labels):
    model, document = toy(variant[0], tagged_corpus, **variant[1]), Document(text)
    (whole, blank), alone = model.logits([document, Document("")]), [model.task.target(label) for label in labels]
    for label, found in zip(labels, model.evidences(document, alone), strict=True):
        assert found.constant == pytest.approx(blank[label], abs=1e-5)
        assert found.words.sum() + found.constant == pytest.approx(whole[label], abs=1e-3)


@pytest.mark.parametrize("variant", [SPARSE[0], ("tfidf", EVERYTHING), HEED[0]], ids=named)
def test_the_deciding_word_has_the_most_evidence_and_swapping_the_classes_turns_it(toy, variant):
    model, text = toy(variant[0], **variant[1]), planted_text("parcel", seed=900)
    one = heedmap.explain(model, text, "evidence", "shipping", against="billing")
    other = heedmap.explain(model, text, "evidence", "billing", against="shipping")
    assert max(one.words, key=lambda word: word.weight).text.lower() == "parcel"
    np.testing.assert_allclose(one.layer.words, -other.layer.words, atol=1e-6)


@pytest.mark.parametrize("variant", [*SPARSE, *HEED], ids=named)
@pytest.mark.parametrize(
    "text", ["Bamon the parcel zxqv derel parcels, bamon parcel fitis", "订单 parcel 没有送到", "parcel"]
)
def test_the_fast_deletions_equal_deleting_from_the_text(toy, monkeypatch, variant, text):
    model, document = toy(variant[0], topical_corpus, **variant[1]), Document(text)
    monkeypatch.setattr("heedmap.models.shared.ngrams._WORDS_AT_ONCE", 50)
    deletions = Deletions.draw_halves(model.units(document), 30, 0)
    slow = logits_keeping(model, document, map(deletions.words_kept, range(30)), silent, 30)
    np.testing.assert_allclose(model.logits_after(document, deletions, silent), slow, atol=1e-3)


@pytest.mark.parametrize("variant", [("bow", EVERYTHING), ("tfidf", EVERYTHING)], ids=named)
def test_the_term_weights_agree_with_the_evidence_term_by_term(toy, variant):
    model = toy(variant[0], topical_corpus, **variant[1])
    for text in (planted_text("parcel", sentences=6), HARD["chinese"], HARD["emoji"]):
        by_term, by_word = (
            heedmap.explain(model, text, method, "shipping", against="access") for method in ("tfidf", "evidence")
        )
        term = by_word.document.term_of_word
        np.testing.assert_allclose(*(np.bincount(term, each.layer.words) for each in (by_term, by_word)), atol=1e-6)
