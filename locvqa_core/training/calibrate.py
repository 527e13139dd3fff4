"""Turning scores into probabilities, and setting the unsure bands, on validation patients."""

from collections.abc import Iterable

import numpy as np
from scipy import optimize, special

from locvqa_core.datasets.cases import LabelledScan
from locvqa_core.datasets.region_questions import Kind, RegionQuestion, draw_questions
from locvqa_core.engine.pooling import Evidence
from locvqa_core.engine.slices import Network, SliceEncoder
from locvqa_core.errors import InputError
from locvqa_core.models.card import Band, Calibration, Card, Sigmoid, score_logit
from locvqa_core.transforms.axial import AxialView

RIGHT_WHEN_ANSWERED = 0.98
LEAST_DECISIVE = 0.8
LEAST_DECISIVE_NEIGHBOUR = 0.55
SHARE_TOLERANCE = 0.1
SHRINKAGE = 10.0
# Multiples of the validation slices' 99th percentile. Hounsfield values already show that a scan is CT, so
# it gets room for other scanners and voxel sizes. For a picture the distance is all that tells CT from MR.
DOMAIN_MARGINS = {"max_distance": 1.4, "max_picture_distance": 1.05}
SCORES = np.dtype(
    [
        ("kind", "U12"),
        ("concept", int),
        ("peak", float),
        ("share", float),
        ("sharpness", float),
        ("true_share", float),
        ("is_outlined", bool),
        ("neighbour_peak", float),  # away from the edge, where the region outlines another structure
    ]
)


def calibrate(card: Card, network: Network, scans: Iterable[LabelledScan]) -> Card:
    """`card` must accept every distance from the domain, so that all slices are scored."""
    scores, distances = _score(card, network, scans)
    if not len(distances) or not 0 < np.count_nonzero(scores["true_share"]) < len(scores):
        raise InputError("The validation patients have no labelled structure on CT slices. Add some.")
    usual = float(np.quantile(distances, 0.99))
    domain = card.domain.model_copy(update={name: round(m * usual, 3) for name, m in DOMAIN_MARGINS.items()})
    return card.model_copy(update={"calibration": fit_calibration(scores, card.concepts), "domain": domain})


def fit_calibration(scores: np.ndarray, concepts: tuple[str, ...]) -> Calibration:
    present, mostly = scores["true_share"] > 0, scores["true_share"] > 0.5
    # Absent questions are all "no" and loose outlines all "yes": neither says how likely a score is.
    mixed = ~np.isin(scores["kind"], [Kind.LOOSE, Kind.ABSENT])
    pooled = fit_sigmoid(scores["peak"][mixed], present[mixed], Sigmoid(), shrinkage=0.1)
    # Few patients cannot pin down a map for each concept, so each is drawn towards the common one.
    presence = [
        fit_sigmoid(scores["peak"][own], present[own], pooled, SHRINKAGE)
        for own in (mixed & (scores["concept"] == number) for number in range(len(concepts)))
    ]
    probabilities, neighbour_probabilities = (
        np.array([presence[score["concept"]](score[column]) for score in scores])
        for column in ("peak", "neighbour_peak")
    )
    drawn = mixed & (scores["kind"] != Kind.ORGAN)  # the engine doubts outlines by rules of their own
    band = fit_band(probabilities[drawn], present[drawn])
    bordering = (neighbour_probabilities < band.low) & (probabilities >= band.low)
    neighbour = decisive_threshold(
        1 - probabilities[bordering], ~present[bordering], LEAST_DECISIVE_NEIGHBOUR
    )
    outlined = scores["is_outlined"]
    identity = fit_sigmoid(scores["share"][~outlined], mostly[~outlined], Sigmoid(), shrinkage=0.1)
    # A share of nothing is easy to get right, and would flatter the estimates of real shares.
    touched = scores[present | (probabilities > 0.5)]
    is_close = np.abs(touched["share"] - touched["true_share"]) <= SHARE_TOLERANCE
    return Calibration(
        presence=dict(zip(concepts, presence, strict=True)),
        presence_band=band,
        neighbour_limit=round(1 - neighbour, 3),
        identity=identity,
        outline_identity=fit_sigmoid(scores["share"][outlined], mostly[outlined], identity, shrinkage=0.5),
        identity_band=fit_band(np.vectorize(identity)(scores["share"]), mostly, least=band.high),
        share=fit_sigmoid(touched["sharpness"], is_close, Sigmoid(), shrinkage=0.1),
    )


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


def fit_band(probabilities: np.ndarray, truth: np.ndarray, least: float = LEAST_DECISIVE) -> Band:
    """The narrowest band around a half outside which answers are right often enough."""
    high = decisive_threshold(
        np.maximum(probabilities, 1 - probabilities), (probabilities >= 0.5) == truth, least
    )
    return Band(low=round(1 - high, 3), high=high)


def decisive_threshold(confidence: np.ndarray, is_right: np.ndarray, least: float) -> float:
    for threshold in np.arange(least, 1, 0.005).round(3):
        beyond = is_right[confidence > threshold]
        # Counting half a mistake more keeps a handful of lucky answers from passing.
        if beyond.sum() / (len(beyond) + 0.5) >= RIGHT_WHEN_ANSWERED:
            return float(threshold)
    return 1.0


def _score(card: Card, network: Network, scans: Iterable[LabelledScan]) -> tuple[np.ndarray, np.ndarray]:
    scores = []
    distances: list[float] = []
    for number, labelled in enumerate(scans):
        encoder, view = SliceEncoder(card, lambda: network), AxialView.of(labelled.scan)
        seen: dict[int, float] = {}
        for question in draw_questions(labelled, len(card.concepts), seed=number):
            evidence = Evidence(encoder, view, question.region, None)
            scores.append(_scores_of(evidence, question))
            seen.update({index: encoded.distance for index, encoded in evidence.slices.items()})
        distances += seen.values()
    return np.array(scores, SCORES), np.array(distances)


def _scores_of(evidence: Evidence, question: RegionQuestion) -> tuple[object, ...]:
    concept = evidence.card.concepts[question.concept]
    pooled, neighbour_peak = evidence.pool(concept), 1.0
    if evidence.outlined not in (None, concept):
        neighbour_peak = max((evidence.interior_peak(concept, i) for i in pooled.slice_peaks), default=0.0)
    return (
        question.kind,
        question.concept,
        pooled.peak,
        pooled.share,
        evidence.sharpness([concept]),
        question.share,
        evidence.outlined == concept,
        neighbour_peak,
    )
