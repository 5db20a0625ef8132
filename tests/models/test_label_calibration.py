"""Several labels a text: probabilities, thresholds, and what the card says of them."""

import numpy as np
import pytest

import heedmap
from heedmap.core.arrays import sigmoid
from heedmap.core.stats.metrics import multi_label_scores
from heedmap.core.text.document import Document
from heedmap.explaining.topics import topics
from heedmap.models.shared.label_calibration import base_log_odds, calibrate_labels, choose_thresholds
from tests.support.samples import PLANTED, tagged_corpus

RATES = np.array([0.5, 0.2, 0.05, 0.01])


def planted(texts, lead):
    """With unit noise, margins that lead by d have the log-odds d x margin - d²/2, on top of the base rate's."""
    draw = np.random.default_rng(0)
    truth = draw.random((texts, len(RATES))) < RATES
    return lead * truth + draw.normal(size=truth.shape), draw.normal(size=truth.shape), truth


def test_it_finds_the_true_log_odds_and_listens_to_the_model_that_knows():
    knowing, guessing, truth = planted(20_000, 2)
    found = calibrate_labels([knowing, guessing], truth, base_log_odds(truth))
    np.testing.assert_allclose(found.factors, [[2] * 4, [0] * 4], atol=0.15)
    np.testing.assert_allclose(found.shifts, np.log(RATES / (1 - RATES)) - 2, atol=0.3)


def test_a_label_that_no_held_out_text_has_borrows_from_the_others():
    margins, _, truth = planted(5_000, 3)
    held = np.flatnonzero(~truth[:, 3])[:300]
    found = calibrate_labels([margins[held]], truth[held], base_log_odds(truth))
    probabilities = sigmoid(margins[:, 3] * found.factors[0, 3] + found.shifts[3])
    assert probabilities[truth[:, 3]].mean() > 0.2 > 0.01 > probabilities[~truth[:, 3]].mean()


def test_margins_that_mislead_give_the_base_rates_and_are_not_turned_round():
    margins, _, truth = planted(2_000, -0.3)
    found = calibrate_labels([margins + 3], truth, base_log_odds(truth))
    assert (found.factors > 0).all()
    np.testing.assert_allclose(sigmoid((margins + 3) * found.factors[0] + found.shifts).mean(axis=0), RATES, atol=0.03)


def test_no_other_threshold_gives_a_clearly_better_f1():
    margins, _, truth = planted(20_000, 1)
    probabilities = sigmoid(margins - 0.5 + np.log(RATES / (1 - RATES)))
    cuts = [choose_thresholds(probabilities, truth).thresholds, *np.arange(0.05, 1, 0.05)]
    ours, *others = (multi_label_scores(truth, probabilities > cut)["micro_f1"] for cut in cuts)
    assert ours > max(others) - 0.003 > others[9] + 0.02


def test_on_noise_the_probabilities_stay_near_the_base_rates_and_the_card_may_say_why(toy):
    draw, notices = np.random.default_rng(0), []
    texts = [" ".join(f"w{n}" for n in draw.integers(1500, size=30)) for _ in range(400)]
    for _ in range(6):
        model = heedmap.train(
            "tfidf", texts[:300], [np.flatnonzero(draw.random(4) < RATES).tolist() for _ in range(300)]
        )
        assert np.abs(model.predict_proba(texts[300:]) - RATES[model.classes_]).mean() < 0.05
        notices += model.card.notices
    assert "no higher than those without" in notices[0]
    assert not toy("tfidf", tagged_corpus).card.notices


def test_too_few_texts_keep_even_thresholds_and_the_card_says_so():
    model = heedmap.train("tfidf", ["good", "bad", "good bad", "neither"], [[1], [2], [1, 2], []])
    assert model.predict(["good", "good bad", "neither"]) == [[1], [1, 2], []]
    assert model.task.thresholds == (0.5, 0.5)
    assert "not calibrated" in model.card.notices[0]


def test_a_topics_weight_for_a_label_owes_nothing_to_the_other_labels(toy):
    model = toy("lsa", tagged_corpus, topics=33)
    assert [each.weight for each in topics(model)] == pytest.approx(model.topics().class_weights.max(axis=1))
    for label, word in PLANTED.items():
        parts = [each.weight for each in topics(model, word, label, count=33)]
        blank, whole = model.logits([Document(text) for text in ("", word)])[:, model.class_index(label)]
        assert sum(parts) == pytest.approx(whole - blank, abs=1e-4)
