"""Sharing `--minutes` between caching, fitting, calibrating and reporting."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tqdm import tqdm

from locvqa_core.datasets.cases import Case
from locvqa_core.datasets.labelled import LabelledScan
from locvqa_core.transforms.axial import Plane

INSPECTING_SHARE = 0.15
CACHING_SHARE = 0.35
DOMAIN_SHARE = 0.1
CHECKING_SHARE = 0.25
CLOSING_SECONDS = 6.0
LEAST_SLICES = 8
LEAST_CASES = 4  # calibrated on one patient, a poor model can look trustworthy


@dataclass(frozen=True)
class Budget:
    """Times are on `time.monotonic`'s clock; without a limit every deadline is infinite."""

    seconds: float = math.inf
    started: float = field(default_factory=time.monotonic)

    @property
    def remaining(self) -> float:
        return self.started + self.seconds - CLOSING_SECONDS - time.monotonic()

    def after(self, share: float) -> float:
        """When this share of the remaining time will have passed."""
        return time.monotonic() + share * self.remaining

    def fitting_deadline(self, checking_seconds: float) -> float:
        """Leaves what calibrating and reporting need, or their share if that is less."""
        return self.after(1) - min(checking_seconds, CHECKING_SHARE * self.seconds)


def read_within(
    cases: Sequence[Case], planes: Sequence[Plane], deadline: float, slice_seconds: float, activity: str
) -> Iterator[tuple[str, LabelledScan]]:
    """Each case with its patient, thinned to as many slices as there is time for. A few always come."""
    for done, case in enumerate(tqdm(cases, desc=activity, unit="scan", mininterval=1)):
        seconds = deadline - time.monotonic()
        if done >= LEAST_CASES and seconds < slice_seconds:
            return
        labelled = case.read(planes)
        affordable = max(LEAST_SLICES, seconds / (len(cases) - done) / slice_seconds)
        yield case.patient, labelled.thinned(max(1, math.ceil(len(labelled.labels) / affordable)))
