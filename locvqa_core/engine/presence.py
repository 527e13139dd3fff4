"""Whether a structure is in a region, and why that may be in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from locvqa_core.engine.pooling import Evidence

WEAK = "The evidence is too weak to decide."
AT_EDGE = "The evidence lies only at the region's edge, so the structure may just border it."
ISOLATED = "The evidence is on too few slices: the neighbouring ones do not confirm it."
POORLY_LEARNED = "Validation did not show that the model learned {} well enough to decide."
SLIVER_SHARE = 0.1
OUTLINE_SLIVER_SHARE = 0.35
LONG_MM = 40.0
AGREEMENT_MM = 5.0
AGREEMENT_PROBABILITY = 0.92


@dataclass(frozen=True)
class Finding:
    probability: float
    doubt: str | None = None
    remark: str | None = None

    @property
    def is_yes(self) -> bool:
        return self.probability >= 0.5


def find(evidence: Evidence, concept: str) -> Finding:
    """The probability depends on the peak alone. The evidence's place and extent change only the doubt."""
    calibration = evidence.card.calibration_of(concept)
    probability = calibration.presence[concept](evidence.pool(concept).peak)
    if doubt := untrusted(evidence, [concept]):
        return Finding(probability, doubt)
    if 0.5 <= probability <= calibration.whole_scan_limits.get(concept, 0) and evidence.is_whole_scan:
        name = evidence.name_of(concept)
        return Finding(probability, f"Validation did not show that a whole scan without {name} scores lower.")
    if probability < calibration.presence_band.low:
        return Finding(probability, unseen_part(evidence))
    if probability > calibration.presence_band.high:
        return Finding(probability, _sliver_doubt(evidence, concept))
    if probability < calibration.neighbour_limit and _only_borders(evidence, concept):
        remark = (
            f"The region follows the outline of the {evidence.name_of(str(evidence.outlined))}; faint "
            f"evidence of {evidence.name_of(concept)} at its edge is taken for a neighbour."
        )
        return Finding(probability, unseen_part(evidence), remark)
    return Finding(probability, WEAK)


def untrusted(evidence: Evidence, concepts: Sequence[str]) -> str | None:
    """Why nothing decisive can be said of one of these concepts here, whatever the evidence."""
    for concept in concepts:
        name = evidence.name_of(concept)
        if concept in evidence.card.calibration_of(concept).poorly_learned:
            return POORLY_LEARNED.format(name)
        if evidence.foreign_slices(concept):
            return f"Some of these slices are unlike the images from which the model learned {name}."
    return None


def _only_borders(evidence: Evidence, concept: str) -> bool:
    """The region outlines another structure, and away from its edge this one is firmly absent."""
    calibration = evidence.card.calibration_of(concept)
    return evidence.outlined not in (None, concept) and all(
        calibration.presence[concept](evidence.interior_peak(concept, index)) < calibration.presence_band.low
        for index in _slices_above(evidence, concept, calibration.presence_band.low)
    )


def _sliver_doubt(evidence: Evidence, concept: str) -> str | None:
    """A thick or outlining region always brushes its neighbours, and a long one collects false alarms."""
    calibration, slices = evidence.card.calibration_of(concept), len(evidence.masks)
    share = evidence.pool(concept).share
    if share >= OUTLINE_SLIVER_SHARE:
        return None
    if evidence.outlined in (None, concept) and (slices == 1 or share >= SLIVER_SHARE):
        return None
    high = calibration.presence_band.high
    firm = _slices_above(evidence, concept, high)
    if not any(calibration.presence[concept](evidence.interior_peak(concept, i)) > high for i in firm):
        return AT_EDGE
    slice_mm = evidence.canvas.view.slice_mm or 0.0
    if slices * slice_mm > LONG_MM:
        step = max(1, round(AGREEMENT_MM / slice_mm))
        sure = _slices_above(evidence, concept, max(high, AGREEMENT_PROBABILITY))
        if not any({index - step, index + step} <= sure for index in sure):
            return ISOLATED
    return None


def _slices_above(evidence: Evidence, concept: str, probability: float) -> set[int]:
    calibrated = evidence.card.calibration_of(concept).presence[concept]
    return {i for i, peak in evidence.pool(concept).slice_peaks.items() if calibrated(peak) > probability}


def unseen_part(evidence: Evidence) -> str | None:
    """Why finding nothing does not show that nothing is there, if so."""
    if foreign := len(evidence.encoded) - len(evidence.slices):
        return (
            f"{foreign} of the region's {len(evidence.encoded)} slices are unlike the model's training "
            "images and were not judged."
        )
    if evidence.region.fraction_off_scan > 0:
        return "Part of the region lies outside the scan and was not judged."
    return None


def any_of(findings: Sequence[Finding]) -> Finding:
    """One firm "yes" settles it; a firm "no" needs every part to be firm."""
    best = max(findings, key=lambda finding: finding.probability)
    if any(finding.is_yes and not finding.doubt for finding in findings):
        return replace(best, doubt=None)
    return replace(best, doubt=best.doubt or next((f.doubt for f in findings if f.doubt), None))


def all_of(findings: Sequence[Finding]) -> Finding:
    return negate(any_of([negate(finding) for finding in findings]))


def negate(finding: Finding) -> Finding:
    return replace(finding, probability=1 - finding.probability)
