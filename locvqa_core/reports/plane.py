"""Choosing the slice to show, turned the way that radiologists read it."""

from dataclasses import dataclass

import numpy as np

from locvqa_core.engine.glimpses import Glimpse
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Index3, Scan
from locvqa_core.transforms.axial import PLANES, AxialView

_LETTERS = ("RL", "AP", "IS")
_OBLIQUE = 0.35  # an edge gets a second letter past about 20 degrees


@dataclass(frozen=True)
class Plane:
    """One slice, in the plane that the scan was acquired in, or axial if its voxels are cubes.

    Attributes:
        index: In the scan, along the axis that the view cuts.
    """

    view: AxialView
    index: int

    @classmethod
    def through(cls, region: Region, voxel_zyx: Index3 | None = None) -> "Plane":
        """The slice through a voxel; without one, that on which the region is largest."""
        view = AxialView.of(region.scan, PLANES)
        cut = view.axes[0]
        return cls(view, _largest_slice(region, cut) if voxel_zyx is None else voxel_zyx[cut])

    @property
    def scan(self) -> Scan:
        return self.view.scan

    @property
    def label(self) -> str:
        return f"{'zyx'[self._cut]} = {self.index}"

    @property
    def pixel_mm(self) -> tuple[float, float] | None:
        """A pixel's height and width, if both are known."""
        height, width = (self.scan.spacing_mm[2 - axis] for axis in self.view.axes[1:])
        return (height, width) if height and width else None

    @property
    def side_markers(self) -> dict[str, str]:
        """The patient's direction at each edge of the picture; empty without patient orientation."""
        if self.scan.affine is None:
            return {}
        right, down = (step / np.linalg.norm(step) for step in self.view.affine[:3, :2].T)
        edges = {"left": -right, "right": right, "top": -down, "bottom": down}
        return {edge: _letters(direction) for edge, direction in edges.items()}

    def pixels(self) -> np.ndarray:
        """The scan's values as [down, across] or [down, across, 3]."""
        scan = self.scan
        return self._turn(scan.array.take(self.index, self._cut) if self._cut else scan.slice(self.index))

    def mask(self, region: Region) -> np.ndarray:
        return self._from_block(region.crop, region.offset_zyx)

    def evidence(self, glimpse: Glimpse) -> np.ndarray:
        return self._from_block(*glimpse.block()) if self._cut else self._turn(glimpse.slice(self.index))

    @property
    def _cut(self) -> int:
        return self.view.axes[0]

    def _from_block(self, block: np.ndarray, offset_zyx: Index3) -> np.ndarray:
        first, second = sorted(self.view.axes[1:])
        whole = np.zeros((self.scan.shape_zyx[first], self.scan.shape_zyx[second]), block.dtype)
        at = self.index - offset_zyx[self._cut]
        if 0 <= at < block.shape[self._cut]:
            part = np.moveaxis(block, self._cut, 0)[at]
            whole[offset_zyx[first] :, offset_zyx[second] :][: len(part), : part.shape[1]] = part
        return self._turn(whole)

    def _turn(self, stored: np.ndarray) -> np.ndarray:
        return self.view.turn(np.expand_dims(stored, self._cut))[0]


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
