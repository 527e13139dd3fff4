"""The uncalibrated scores of validation questions, and how far their slices lie from the domain."""

from collections.abc import Iterable

import numpy as np

from locvqa_core.datasets.region_questions import RegionQuestion
from locvqa_core.engine.pooling import Evidence
from locvqa_core.engine.slices import Network, SliceEncoder
from locvqa_core.errors import InputError
from locvqa_core.models.card import Card, Domain
from locvqa_core.transforms.axial import AxialView

# Multiples of the validation slices' 99th percentile. Hounsfield values already show that a scan is CT, so
# it gets room for other scanners and voxel sizes. For a picture the distance is all that tells CT from MR.
DOMAIN_MARGINS = {"max_distance": 1.4, "max_picture_distance": 1.05}
PICTURE_MODEL_MARGIN = 1.25
UNET_PICTURE_MARGIN = 0.95  # its features keep MR less far off than a frozen backbone's do
SCORES = np.dtype(
    [
        ("kind", "U12"),
        ("concept", int),
        ("peak", float),
        ("share", float),
        ("sharpness", float),
        ("true_share", float),
        ("is_outlined", bool),
        ("is_whole_scan", bool),
        ("slice_share", float),
        ("neighbour_peak", float),  # away from the edge, where the region outlines another structure
    ]
)


def score_questions(
    card: Card, network: Network, questions_by_scan: Iterable[Iterable[RegionQuestion]]
) -> tuple[np.ndarray, Domain]:
    """A row of SCORES for each question, and the card's domain with its limits on distance."""
    by_scan = [np.zeros(0, SCORES)]
    distances: list[float] = []
    for questions in questions_by_scan:
        encoder, rows, view = SliceEncoder(card, lambda: network), [], None
        seen: dict[int, float] = {}
        for question in questions:
            view = view or AxialView.of(question.region.scan, card.preprocessing.planes)
            evidence = Evidence(encoder, view, question.region, None)
            rows.append(_scores_of(evidence, question))
            seen.update({index: encoded.distance for index, encoded in evidence.slices.items()})
        by_scan.append(np.array(rows, SCORES))
        distances += seen.values()
    scores = np.concatenate(by_scan)
    if not distances or not 0 < np.count_nonzero(scores["true_share"]) < len(scores):
        raise InputError(
            'The validation patients give no questions with both "yes" and "no". Add more patients.'
        )
    margins = DOMAIN_MARGINS
    if card.domain.is_pictures:
        margins = dict.fromkeys(margins, PICTURE_MODEL_MARGIN)
    elif card.backbone is None:
        margins = margins | {"max_picture_distance": UNET_PICTURE_MARGIN}
    usual = float(np.quantile(distances, 0.99))
    return scores, card.domain.model_copy(update={name: round(m * usual, 3) for name, m in margins.items()})


def _scores_of(evidence: Evidence, question: RegionQuestion) -> tuple[object, ...]:
    concept, region = evidence.card.concepts[question.concept], question.region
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
        evidence.is_whole_scan,
        evidence.voxel_count / len(evidence.masks) / np.prod(region.scan.shape_zyx[1:]),
        neighbour_peak,
    )
