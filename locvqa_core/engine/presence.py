"""Whether a structure is in a region, and why that may be in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass

from locvqa_core.engine.pooling import Evidence

WEAK = "The evidence is too weak to decide."
AT_EDGE = "The evidence lies only at the region's edge, so the structure may just border it."
ISOLATED = "The evidence is on too few slices: the neighbouring ones do not confirm it."
SLIVER_SHARE = 0.1
TRACED_SHARE = 0.7
LONG_MM = 40.0
AGREEMENT_MM = 5.0


@dataclass(frozen=True)
class Finding:
    probability: float
    doubt: str | None = None

    @property
    def is_yes(self) -> bool:
        return self.probability >= 0.5


def find(evidence: Evidence, concept: str) -> Finding:
    """The probability depends on the peak alone. The evidence's place and extent only raise doubts."""
    calibration = evidence.card.calibration
    pooled = evidence.pool(concept)
    probability = calibration.presence[concept](pooled.peak)
    if not calibration.presence_band.decides(probability):
        return Finding(probability, WEAK)
    if probability < 0.5:
        return Finding(probability, unseen_part(evidence))
    return Finding(probability, None if pooled.share >= SLIVER_SHARE else _sliver_doubt(evidence, concept))


def _sliver_doubt(evidence: Evidence, concept: str) -> str | None:
    """A thick or traced region always brushes its neighbours, and a long one collects false alarms."""
    calibration = evidence.card.calibration

    def is_firm(peak: float) -> bool:
        return calibration.presence[concept](peak) > calibration.presence_band.high

    slices = len(evidence.masks)
    if slices == 1 and all(evidence.pool(each).share < TRACED_SHARE for each in evidence.card.concepts):
        return None
    firm = {index for index, peak in evidence.pool(concept).slice_peaks.items() if is_firm(peak)}
    if not any(is_firm(evidence.interior_peak(concept, index)) for index in firm):
        return AT_EDGE
    slice_mm = evidence.canvas.view.slice_mm or 0.0
    if slices * slice_mm > LONG_MM:
        step = max(1, round(AGREEMENT_MM / slice_mm))
        if not any({index - step, index + step} <= firm for index in firm):
            return ISOLATED
    return None


def unseen_part(evidence: Evidence) -> str | None:
    """Why finding nothing does not show that nothing is there, if so."""
    if evidence.foreign_share > 0:
        return (
            f"{len(evidence.encoded) - len(evidence.slices)} of the region's {len(evidence.encoded)} slices "
            "are unlike the model's training images and were not judged."
        )
    if evidence.region.fraction_off_scan > 0:
        return "Part of the region lies outside the scan and was not judged."
    return None


def any_of(findings: Sequence[Finding]) -> Finding:
    """One firm "yes" settles it; a firm "no" needs every part to be firm."""
    best = max(findings, key=lambda finding: finding.probability)
    if any(finding.is_yes and not finding.doubt for finding in findings):
        return Finding(best.probability)
    return Finding(best.probability, best.doubt or next((f.doubt for f in findings if f.doubt), None))


def all_of(findings: Sequence[Finding]) -> Finding:
    return negate(any_of([negate(finding) for finding in findings]))


def negate(finding: Finding) -> Finding:
    return Finding(1 - finding.probability, finding.doubt)
