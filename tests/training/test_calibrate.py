import numpy as np
import pytest
from scipy.special import expit

from locvqa_core.models.card import Band, Sigmoid
from locvqa_core.training.calibrate import RIGHT_WHEN_ANSWERED, fit_band, fit_presence, fit_sigmoid
from locvqa_core.training.scoring import SCORES
from tests.engine.painted import CARD


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_the_true_map_is_recovered(random):
    logits = random.uniform(-7, 7, 20_000)
    fitted = fit_sigmoid(expit(logits), random.random(len(logits)) < expit(0.5 * logits + 1), Sigmoid(), 0.1)
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.5, 1), abs=0.05)


def test_the_map_rises_even_if_the_scores_mislead(random):
    scores = random.random(500)
    fitted = fit_sigmoid(scores, scores < 0.5, Sigmoid(), 0.1)
    assert fitted(0.1) < fitted(0.9) < 0.6


def test_answers_outside_the_band_are_right_often_enough(random):
    probabilities = random.beta(0.3, 0.3, 20_000)
    truth = random.random(len(probabilities)) < probabilities
    band = fit_band(probabilities, truth)
    decided = np.vectorize(band.decides)(probabilities)
    assert decided.mean() > 0.4
    assert ((probabilities > 0.5) == truth)[decided].mean() >= RIGHT_WHEN_ANSWERED


def test_a_useless_model_or_a_few_lucky_answers_decide_nothing(random):
    assert fit_band(random.random(2000), random.random(2000) < 0.5) == Band(low=0, high=1)
    assert fit_band(np.array([0.01, 0.99] * 5), np.array([False, True] * 5)) == Band(low=0, high=1)


def test_a_concept_that_was_not_learned_or_not_checked_is_marked(random):
    scores = np.zeros(4000, SCORES)
    scores["kind"], scores["concept"], scores["true_share"] = (
        "small",
        np.arange(4000) % 2,
        random.random(4000) < 0.5,
    )
    signal = np.where(scores["concept"] == 0, 8, 0.5) * (scores["true_share"] - 0.5)
    scores["peak"] = expit(signal + random.normal(size=4000))
    calibration = fit_presence(scores, CARD)
    assert calibration.poorly_learned == CARD.concepts[1:] and calibration.presence_band.high < 1
    assert set(calibration.whole_scan_limits.values()) == {1}
