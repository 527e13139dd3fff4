"""Figures from the protocol's outcomes. One that cannot be computed is None."""

from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from locvqa_core.datasets.region_questions import BOXES, Kind
from locvqa_core.evaluation.controls import question_only
from locvqa_core.evaluation.protocol import Results

Figures = dict[str, Any]
BINS = 10
RESAMPLES = 200
SIZE_EDGES_MM = (0, 12, 20, 40, 100, 1000)


def summarise(results: Results) -> Figures:
    outcomes = results.outcomes
    by_kind = {kind: outcomes[outcomes["kind"] == kind] for kind in Kind}
    boxes = outcomes[np.isin(outcomes["kind"], BOXES)]
    own, other = (by_kind[Kind.ORGAN][by_kind[Kind.ORGAN]["is_own"] == flag] for flag in (True, False))
    return {
        "patients": len(np.unique(outcomes["patient"])),
        "kinds": {str(kind): _with_controls(each) for kind, each in by_kind.items() if len(each)},
        "boxes": {**_figures(boxes), "calibration_error": _rounded(calibration_error(boxes))},
        "own_structure_answered_yes": _mean(own["answered"] & (own["probability"] >= 0.5)),
        "own_name_confirmed": _mean(own["called_it"] == "yes"),
        "own_name_denied": _mean(own["called_it"] == "no"),
        "other_name_confirmed": _mean(other["called_it"] == "yes"),
        "other_name_denied": _mean(other["called_it"] == "no"),
        "segments_named": _mean(np.array(results.named)),
        "structures": {
            name: {str(kind): _figures(each[each["concept"] == number]) for kind, each in by_kind.items()}
            for number, name in enumerate(results.concepts)
            if number in outcomes["concept"]
        },
        "box_sizes": {
            f"{low}-{high} mm": _figures(boxes[(boxes["side_mm"] >= low) & (boxes["side_mm"] < high)])
            for low, high in pairwise(SIZE_EDGES_MM)
        },
    }


def auc(truth: np.ndarray, scores: np.ndarray) -> float | None:
    return float(roc_auc_score(truth, scores)) if 0 < truth.sum() < len(truth) else None


def reliability(outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tenth of probability that occurs: its mean probability, its rate of "yes" and its size."""
    bins = np.minimum((outcomes["probability"] * BINS).astype(int), BINS - 1)
    counts, said, true = (np.bincount(bins, w) for w in (None, outcomes["probability"], outcomes["truth"]))
    used = counts > 0
    return said[used] / counts[used], true[used] / counts[used], counts[used]


def calibration_error(outcomes: np.ndarray) -> float | None:
    said, true, counts = reliability(outcomes)
    return float(np.average(np.abs(said - true), weights=counts)) if len(outcomes) else None


def is_right(outcomes: np.ndarray) -> np.ndarray:
    return (outcomes["probability"] >= 0.5) == outcomes["truth"]


def _figures(outcomes: np.ndarray) -> Figures:
    answered = outcomes["answered"]
    return {
        "questions": len(outcomes),
        "auc": _rounded(auc(outcomes["truth"], outcomes["probability"])),
        "answered": _mean(answered),
        "right_when_answered": _mean(is_right(outcomes)[answered]),
        "wrongly_answered": _mean(answered & ~is_right(outcomes)),
        "declined": _mean(outcomes["declined"]),
    }


def _with_controls(outcomes: np.ndarray) -> Figures:
    truth = outcomes["truth"]
    return {
        **_figures(outcomes),
        "auc_interval": _interval(outcomes),
        "location_only_auc": _rounded(auc(truth, outcomes["location"])),
        "question_only_auc": _rounded(auc(truth, question_only(outcomes["concept"], truth))),
    }


def _interval(outcomes: np.ndarray) -> list[float] | None:
    """95%, by resampling patients: one patient's questions are not independent."""
    patients = [outcomes[outcomes["patient"] == patient] for patient in np.unique(outcomes["patient"])]
    if len(patients) < 2:
        return None
    draws = np.random.default_rng(0).integers(len(patients), size=(RESAMPLES, len(patients)))
    samples = (np.concatenate([patients[i] for i in draw]) for draw in draws)
    values = [value for each in samples if (value := auc(each["truth"], each["probability"])) is not None]
    return np.percentile(values, [2.5, 97.5]).round(4).tolist() if values else None


def _mean(flags: np.ndarray) -> float | None:
    return _rounded(float(flags.mean()) if len(flags) else None)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
