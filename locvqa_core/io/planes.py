"""Giving a thickness to the planes on which contours or SEG frames lie.

Heights are counted in scan voxels, along the scan axis that crosses the planes most directly.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import Scan

FLAT_WITHIN_VOXELS = 0.25
_ROUNDING_MM = 0.06
_THICKEST_SLICE_MM = 10.01


class DrawnOn(Enum):
    """What a region file says about the images that it was drawn on."""

    THIS_SCAN = auto()
    SAME_PATIENT_SPACE = auto()
    UNVERIFIED = auto()


@dataclass(frozen=True)
class Planes:
    """Parallel planes, in any order.

    Attributes:
        axis: 0, 1 or 2, for the scan's x, y or z.
        mm_per_voxel: The distance between two planes that are one voxel apart along it.
        is_flat: They are parallel to the scan's own planes.
    """

    heights: np.ndarray
    axis: int
    mm_per_voxel: float
    is_flat: bool

    @property
    def are_on_grid(self) -> bool:
        tolerance = min(0.02 + _ROUNDING_MM / self.mm_per_voxel, 0.25)
        return self.are_within(tolerance)

    def are_within(self, voxels: float) -> bool:
        """Whether each is that near to one of the scan's own planes."""
        return self.is_flat and bool(np.abs(self.heights - np.rint(self.heights)).max() <= voxels)


@dataclass(frozen=True)
class Layers:
    """Plane i fills the layer of thickness `step` around height `first + step * indices[i]`."""

    first: float
    step: float
    indices: np.ndarray


def layers_of(name: str, planes: Planes, drawn_on: DrawnOn, stated_step_mm: float | None = None) -> Layers:
    """The scan's own slices if the planes were drawn on them, otherwise the planes' own spacing."""
    if drawn_on is DrawnOn.UNVERIFIED and not planes.are_on_grid:
        raise InputError(
            f"The region '{name}' does not lie on this scan's slices, and the scan has no DICOM identifiers "
            "to show that they belong together. Pass the DICOM series as the scan."
        )
    heights, lowest = planes.heights, float(planes.heights.min())
    step = _own_step(planes, drawn_on, stated_step_mm and stated_step_mm / planes.mm_per_voxel)
    if step is None:
        first = float(np.rint(lowest)) if planes.is_flat else lowest
        return Layers(first, 1.0, np.rint(heights - first).astype(int))
    indices = np.rint((heights - lowest) / step).astype(int)
    if np.abs(heights - lowest - indices * step).max() > 0.3 * step:
        raise InputError(
            f"The planes of '{name}' are neither on this scan's slices nor evenly spaced. "
            "Pass the series that it was drawn on."
        )
    return Layers(lowest, step, indices)


def require_slices(name: str, planes: Planes, layers: Layers, scan: Scan) -> None:
    """A DICOM region on slices that are not there means that the series is incomplete."""
    if planes.axis != 2 or not planes.is_flat:
        return
    heights = layers.first + layers.step * np.unique(layers.indices)
    middle = (scan.shape_zyx[0] - 1) / 2
    missing = int((np.abs(heights - middle) > middle + max(layers.step, 1) / 2 + 0.01).sum())
    if missing:
        raise InputError(
            f"The region '{name}' is drawn on {len(heights)} planes, and {missing} of them "
            "lie outside the series. Slices may be missing: pass the whole series that it was drawn on."
        )


def _own_step(planes: Planes, drawn_on: DrawnOn, stated: float | None) -> float | None:
    gaps = np.diff(np.sort(planes.heights))
    gaps = gaps[gaps > min(0.2, 0.2 / planes.mm_per_voxel)]
    if not gaps.size:
        return None if planes.are_on_grid else stated
    typical = float(np.mean(gaps[gaps < 1.5 * gaps.min()]))
    step = float(gaps.sum() / np.rint(gaps / typical).sum())
    if planes.are_on_grid or (drawn_on is DrawnOn.THIS_SCAN and not stated and planes.are_within(0.25)):
        # Gaps on the scan's slices are gaps in the region, unless it comes from thicker slices.
        if stated:
            is_thicker = abs(step - stated) < 0.1
        else:
            is_thicker = drawn_on is DrawnOn.SAME_PATIENT_SPACE and gaps.size > 1 and np.ptp(gaps) < 0.5
        if step < 1.5 or not is_thicker:
            return None
    elif stated and np.abs(gaps / stated - np.rint(gaps / stated)).max() < 0.1:
        return stated
    return step if step * planes.mm_per_voxel <= _THICKEST_SLICE_MM else None
