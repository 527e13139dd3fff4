"""Choosing the slice to show, and turning it the way that radiologists read it."""

from dataclasses import dataclass

import numpy as np

from locvqa_core.engine.glimpses import Glimpse
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Index3, Scan

# LPS directions of the screen's "down" and "right", by the patient axis that the slice is normal to.
_SCREEN_LPS = {
    0: ((0, 0, -1), (0, 1, 0)),  # sagittal: head up, front on the left
    1: ((0, 0, -1), (1, 0, 0)),  # coronal: head up, the patient's right on the left
    2: ((0, 1, 0), (1, 0, 0)),  # axial: front up, the patient's right on the left
}
_LETTERS = ("RL", "AP", "IS")
_OBLIQUE = 0.35  # an edge gets a second letter past about 20 degrees
_MAX_REFORMAT_ASPECT = 3
_MIN_REFORMAT_SLICES = 16


@dataclass(frozen=True)
class Plane:
    """One slice of a scan as it is shown. Axes are numbered as in `scan.array`: 0 is z, 2 is x.

    Attributes:
        axes: The axis that is cut at `index`, then those that run down and across the screen.
        steps: 1 or -1 down and across the screen.
    """

    scan: Scan
    index: int
    axes: Index3
    steps: tuple[int, int]

    @classmethod
    def through(cls, region: Region, voxel_zyx: Index3 | None = None) -> "Plane":
        """The slice through a voxel; without one, that on which the region is largest."""
        scan = region.scan
        cut = _cut_axis(scan)
        index = _largest_slice(region, cut) if voxel_zyx is None else voxel_zyx[cut]
        down, across = (axis for axis in range(3) if axis != cut)
        if scan.affine is None:
            return cls(scan, index, (cut, down, across), (1, 1))
        lps = _directions_lps(scan.affine)
        normal = np.cross(lps[down], lps[across])
        to_down, to_right = (lps @ direction for direction in _SCREEN_LPS[int(np.abs(normal).argmax())])
        if abs(to_down[across]) + abs(to_right[down]) > abs(to_down[down]) + abs(to_right[across]):
            down, across = across, down
        steps = (1 if to_down[down] > 0 else -1, 1 if to_right[across] > 0 else -1)
        return cls(scan, index, (cut, down, across), steps)

    @property
    def label(self) -> str:
        return f"{'zyx'[self.axes[0]]} = {self.index}"

    @property
    def pixel_mm(self) -> tuple[float, float] | None:
        """A pixel's height and width, if both are known."""
        height, width = (self.scan.spacing_mm[2 - axis] for axis in self.axes[1:])
        return (height, width) if height and width else None

    @property
    def side_markers(self) -> dict[str, str]:
        """The patient's direction at each edge of the picture; empty without patient orientation."""
        if self.scan.affine is None:
            return {}
        lps = _directions_lps(self.scan.affine)
        down, right = (lps[axis] * step for axis, step in zip(self.axes[1:], self.steps, strict=True))
        edges = {"left": -right, "right": right, "top": -down, "bottom": down}
        return {edge: _letters(direction) for edge, direction in edges.items()}

    def pixels(self) -> np.ndarray:
        """The scan's values as [down, across] or [down, across, 3]."""
        if self.axes[0] == 0:
            return self._turn(self.scan.slice(self.index))
        return self._turn(self.scan.array.take(self.index, self.axes[0]))

    def mask(self, region: Region) -> np.ndarray:
        return self._cut(region.crop, region.offset_zyx)

    def evidence(self, glimpse: Glimpse) -> np.ndarray:
        return self._turn(glimpse.slice(self.index)) if self.axes[0] == 0 else self._cut(*glimpse.block())

    def _cut(self, block: np.ndarray, offset_zyx: Index3) -> np.ndarray:
        cut, (first, second) = self.axes[0], sorted(self.axes[1:])
        whole = np.zeros((self.scan.shape_zyx[first], self.scan.shape_zyx[second]), block.dtype)
        at = self.index - offset_zyx[cut]
        if 0 <= at < block.shape[cut]:
            part = np.moveaxis(block, cut, 0)[at]
            whole[offset_zyx[first] :, offset_zyx[second] :][: len(part), : part.shape[1]] = part
        return self._turn(whole)

    def _turn(self, stored: np.ndarray) -> np.ndarray:
        if self.axes[1] > self.axes[2]:
            stored = stored.swapaxes(0, 1)
        return stored[:: self.steps[0], :: self.steps[1]]


def _directions_lps(affine: np.ndarray) -> np.ndarray:
    """Unit vectors of the z, y and x axes, one a row."""
    steps = affine[:3, 2::-1].T
    return steps / np.linalg.norm(steps, axis=1, keepdims=True)


def _cut_axis(scan: Scan) -> int:
    """Axial if the voxels are fine enough for it, else the plane in which the scan was acquired."""
    if scan.affine is None or scan.shape_zyx[0] == 1:
        return 0
    axial = int(np.abs(_directions_lps(scan.affine)[:, 2]).argmax())
    step_mm = np.linalg.norm(scan.affine[:3, 2::-1], axis=0)
    in_plane = [axis for axis in range(3) if axis != axial]
    coarsest = max(in_plane, key=lambda axis: step_mm[axis])
    if step_mm[coarsest] > _MAX_REFORMAT_ASPECT * step_mm[in_plane].min():
        return coarsest
    thinnest = min([axial, *in_plane], key=lambda axis: scan.shape_zyx[axis])
    return thinnest if scan.shape_zyx[thinnest] < _MIN_REFORMAT_SLICES else axial


def _largest_slice(region: Region, axis: int) -> int:
    """Of equally large slices, the middle one."""
    areas = np.array([np.count_nonzero(part) for part in np.moveaxis(region.crop, axis, 0)])
    largest = np.flatnonzero(areas == areas.max())
    return region.offset_zyx[axis] + int(largest[len(largest) // 2])


def _letters(direction_lps: np.ndarray) -> str:
    strongest_first = np.argsort(-np.abs(direction_lps))
    return "".join(
        _LETTERS[axis][int(direction_lps[axis] > 0)]
        for axis in strongest_first
        if abs(direction_lps[axis]) > _OBLIQUE
    )
