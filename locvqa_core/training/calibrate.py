"""Turning scores into probabilities, and setting the unsure bands, on validation patients."""

import math
from collections.abc import Iterable

import numpy as np
from scipy import optimize, special

from locvqa_core.datasets.labelled import LabelledScan
from locvqa_core.datasets.region_questions import Kind, RegionQuestion, draw_questions
from locvqa_core.engine.slices import Network
from locvqa_core.evaluation.metrics import auc
from locvqa_core.models.card import Band, Calibration, Card, Sigmoid, score_logit
from locvqa_core.training.scoring import score_questions

RIGHT_WHEN_ANSWERED = 0.98
RIGHT_FOR_EACH_CONCEPT = 0.95
LEAST_AUC = 0.85
LEAST_NEGATIVE_SCANS = 3
LEAST_DECISIVE = 0.8
LEAST_DECISIVE_NEIGHBOUR = 0.55
SHARE_TOLERANCE = 0.1
SHRINKAGE = 10.0


def calibrate(card: Card, network: Network, scans: Iterable[LabelledScan]) -> Card:
    """`card` must accept every distance from the domain, so that all slices are scored."""
    questions = (draw_questions(labelled, seed=number) for number, labelled in enumerate(scans))
    scores, domain = score_questions(card, network, questions)
    calibration = _with_extent(fit_presence(scores, card), scores, card.concepts)
    return card.model_copy(update={"calibration": calibration, "domain": domain})


def calibrate_on_answers(card: Card, network: Network, questions: Iterable[Iterable[RegionQuestion]]) -> Card:
    """`questions` come image by image. Their `share` says only whether the answer is "yes"."""
    scores, domain = score_questions(card, network, questions)
    least = round(float(np.quantile(scores["slice_share"], 0.02)) / 2, 5)
    calibration = fit_presence(scores, card).model_copy(update={"least_region_share": least})
    return card.model_copy(update={"calibration": calibration, "domain": domain})


def fit_presence(scores: np.ndarray, card: Card) -> Calibration:
    present = scores["true_share"] > 0
    # Absent questions are all "no" and loose outlines all "yes": neither says how likely a score is.
    mixed = ~np.isin(scores["kind"], [Kind.LOOSE, Kind.ABSENT])
    drawn = mixed & (scores["kind"] != Kind.ORGAN)  # the engine doubts outlines by rules of their own
    own = {name: scores["concept"] == number for number, name in enumerate(card.concepts)}
    pooled = fit_sigmoid(scores["peak"][mixed], present[mixed], Sigmoid(), shrinkage=0.1)
    # Few patients cannot pin down a map for each concept, so each is drawn towards the common one.
    presence = {
        name: fit_sigmoid(scores["peak"][mixed & rows], present[mixed & rows], pooled, SHRINKAGE)
        for name, rows in own.items()
    }
    probabilities = _probabilities(presence, scores, "peak")
    learned = [name for name, rows in own.items() if _is_learned(scores[drawn & rows])]
    trusted = drawn & np.isin(scores["concept"], [card.concepts.index(name) for name in learned])
    band = fit_band(probabilities[trusted], present[trusted])
    # An easy concept must not carry a hard one past the common limit.
    bands = {
        name: fit_band(probabilities[rows], present[rows], band.high, RIGHT_FOR_EACH_CONCEPT)
        for name in learned
        for rows in [drawn & own[name]]
    }
    whole = scores["is_whole_scan"] & ~present
    limits = {name: _whole_scan_limit(probabilities[whole & rows]) for name, rows in own.items()}
    return Calibration(
        presence=presence,
        presence_band=band,
        bands={name: each for name, each in bands.items() if each.high > band.high},
        poorly_learned=tuple(name for name in own if name not in bands or bands[name].high == 1),
        whole_scan_limits=limits,
    )


def _is_learned(scores: np.ndarray) -> bool:
    return (auc(scores["true_share"] > 0, scores["peak"]) or 0) >= LEAST_AUC


def _whole_scan_limit(probabilities: np.ndarray) -> float:
    """Over a whole scan the maximum collects false alarms: a "yes" must beat those of scans without."""
    if len(probabilities) < LEAST_NEGATIVE_SCANS:
        return 1.0
    return math.ceil(1e4 * np.quantile(probabilities, 0.95, method="higher")) / 1e4


def _probabilities(presence: dict[str, Sigmoid], scores: np.ndarray, column: str) -> np.ndarray:
    maps = list(presence.values())
    return np.array(
        [maps[concept](score) for concept, score in zip(scores["concept"], scores[column], strict=True)]
    )


def _with_extent(calibration: Calibration, scores: np.ndarray, concepts: tuple[str, ...]) -> Calibration:
    """The maps and limits for outlines, identity and shares."""
    scores = scores[[concepts[number] not in calibration.poorly_learned for number in scores["concept"]]]
    present, mostly, band = scores["true_share"] > 0, scores["true_share"] > 0.5, calibration.presence_band
    probabilities, inner = (
        _probabilities(calibration.presence, scores, c) for c in ("peak", "neighbour_peak")
    )
    bordering = (inner < band.low) & (probabilities >= band.low)
    neighbour = decisive_threshold(
        1 - probabilities[bordering], ~present[bordering], LEAST_DECISIVE_NEIGHBOUR
    )
    outlined = scores["is_outlined"]
    identity = fit_sigmoid(scores["share"][~outlined], mostly[~outlined], Sigmoid(), shrinkage=0.1)
    # A share of nothing is easy to get right, and would flatter the estimates of real shares.
    touched = scores[present | (probabilities > 0.5)]
    is_close = np.abs(touched["share"] - touched["true_share"]) <= SHARE_TOLERANCE
    fitted = {
        "neighbour_limit": round(1 - neighbour, 3),
        "identity": identity,
        "outline_identity": fit_sigmoid(scores["share"][outlined], mostly[outlined], identity, shrinkage=0.5),
        "identity_band": fit_band(np.array([*map(identity, scores["share"])]), mostly, least=band.high),
        "share": fit_sigmoid(touched["sharpness"], is_close, Sigmoid(), shrinkage=0.1),
    }
    return calibration.model_copy(update=fitted)


def fit_sigmoid(scores: np.ndarray, truth: np.ndarray, prior: Sigmoid, shrinkage: float) -> Sigmoid:
    """Platt scaling with a slope that stays positive, so that more evidence never lowers a probability."""
    logits = np.array([score_logit(score) for score in scores])
    start = np.array([np.log(prior.slope), prior.intercept])

    def cost(parameters: np.ndarray) -> float:
        said = np.exp(parameters[0]) * logits + parameters[1]
        misfit = -special.log_expit(np.where(truth, said, -said)).sum()
        return float(misfit + shrinkage * ((parameters - start) ** 2).sum())

    log_slope, intercept = optimize.minimize(cost, start, bounds=[(-5, 3), (-30, 30)]).x
    return Sigmoid(slope=round(np.exp(log_slope), 4), intercept=round(intercept, 4))


def fit_band(
    probabilities: np.ndarray,
    truth: np.ndarray,
    least: float = LEAST_DECISIVE,
    right: float = RIGHT_WHEN_ANSWERED,
) -> Band:
    """The narrowest band around a half outside which answers are right often enough."""
    high = decisive_threshold(
        np.maximum(probabilities, 1 - probabilities), (probabilities >= 0.5) == truth, least, right
    )
    return Band(low=round(1 - high, 3), high=high)


def decisive_threshold(
    confidence: np.ndarray, is_right: np.ndarray, least: float, right: float = RIGHT_WHEN_ANSWERED
) -> float:
    for threshold in np.arange(least, 1, 0.005).round(3):
        beyond = is_right[confidence > threshold]
        # Counting half a mistake more keeps a handful of lucky answers from passing.
        if beyond.sum() / (len(beyond) + 0.5) >= right:
            return float(threshold)
    return 1.0
