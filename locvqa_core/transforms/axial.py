"""A scan's voxels reordered, never resampled, into axial slices, or coronal or sagittal ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Index3, Scan, require_finite

Plane = Literal["axial", "coronal", "sagittal"]
PLANES: tuple[Plane, ...] = ("axial", "coronal", "sagittal")
LEFT, POSTERIOR, SUPERIOR = np.eye(3)
# The directions in which slices and columns advance. Rows follow, as their cross product.
DIRECTIONS = {"axial": (SUPERIOR, LEFT), "coronal": (POSTERIOR, LEFT), "sagittal": (-LEFT, POSTERIOR)}
THICK_SLICE_RATIO = 1.5
SLAB_RATIO = 4


@dataclass(frozen=True, eq=False)
class AxialView:
    """Indexed [slice, row, column]: towards the head, the back and the patient's left.

    In the other planes, rows run towards the feet, and columns to the left (coronal) or back (sagittal).
    Every storage order of a volume has the same view. A scan without patient geometry is left as it is.

    Attributes:
        axes: For each of the view's axes, the axis of the scan's [z, y, x] that it runs along.
        flipped: For each of the view's axes, whether it runs against the scan's.
        mm_from_index: 2x2, (row, column) -> mm down and to the right; None if spacing is unknown.
        slice_mm: The distance between slices; None if unknown.
        tilt_degrees: The angle between the slices and the true `plane`.
    """

    scan: Scan = field(repr=False)
    axes: Index3 = (0, 1, 2)
    flipped: tuple[bool, ...] = (False, False, False)
    mm_from_index: np.ndarray | None = None
    slice_mm: float | None = None
    tilt_degrees: float = 0.0
    plane: Plane = "axial"

    @classmethod
    def of(cls, scan: Scan, planes: Sequence[Plane] = ("axial",)) -> "AxialView":
        """In the plane that the scan was acquired in if that is among `planes`, else in the first of them."""
        if scan.affine is None:
            x, y, z = scan.spacing_mm
            return cls(scan, mm_from_index=np.diag([y, x]) if x and y else None, slice_mm=z)
        steps = tuple(scan.affine[:3, :3].T[::-1].ravel().tolist())
        return cls(scan, *_orientation(steps, scan.shape_zyx, tuple(planes)))

    @cached_property
    def shape(self) -> Index3:
        return _taken(self.scan.shape_zyx, self.axes)

    @property
    def pixel_mm(self) -> np.ndarray | None:
        """The distance between rows and between columns."""
        return None if self.mm_from_index is None else np.hypot(*self.mm_from_index)

    @property
    def affine(self) -> np.ndarray:
        """(column, row, slice) -> LPS mm, for a scan with patient geometry."""
        affine = self.scan.affine
        assert affine is not None
        origin_xyz = self.offset_in_scan((0, 0, 0))[::-1]
        steps = affine[:, [2 - axis for axis in self.axes]] * np.where(self.flipped, -1, 1)
        return np.column_stack([steps[:, ::-1], affine @ (*origin_xyz, 1)])

    def as_scan(self) -> Scan:
        """The same voxels as a scan whose own axes are the view's."""
        scan = self.scan
        return scan if scan.affine is None else scan.with_voxels(self.turn(scan.array), self.affine)

    def slice(self, index: int) -> np.ndarray:
        """One slice as [row, column] or [row, column, 3]. Only a reformatted scan is decoded whole."""
        if self.axes[0] != 0:
            return require_finite(self.turn(self.scan.array)[index])
        z = self.shape[0] - 1 - index if self.flipped[0] else index
        return require_finite(self.turn(self.scan.slice(z)[None])[0])

    def turn(self, array_zyx: np.ndarray) -> np.ndarray:
        """A block in the scan's axes, seen in the view's, without a copy."""
        return array_zyx.transpose(*self.axes, *range(3, array_zyx.ndim))[self._flips]

    def turn_back(self, array: np.ndarray) -> np.ndarray:
        return array[self._flips].transpose(self._own_axes)

    def place(self, region: Region) -> tuple[np.ndarray, Index3]:
        """A region's crop and offset in the view."""
        crop = self.turn(region.crop)
        return crop, self._mirror(_taken(region.offset_zyx, self.axes), crop.shape)

    def offset_in_scan(self, offset: Index3, shape: tuple[int, ...] = (1, 1, 1)) -> Index3:
        """Where a block of the view starts in the scan; by default the block is one voxel."""
        return _taken(self._mirror(offset, shape), self._own_axes)

    @property
    def _own_axes(self) -> list[int]:
        return [self.axes.index(axis) for axis in range(3)]

    @property
    def _flips(self) -> tuple[Any, ...]:
        return tuple(slice(None, None, -1 if flipped else 1) for flipped in self.flipped)

    def _mirror(self, offset: Index3, shape: tuple[int, ...]) -> Index3:
        mirrored = [self.shape[a] - offset[a] - shape[a] if self.flipped[a] else offset[a] for a in range(3)]
        return _taken(mirrored, range(3))


@lru_cache(maxsize=32)  # it would take longer than all the rest of a further question
def _orientation(
    steps_zyx: tuple[float, ...], shape_zyx: Index3, planes: tuple[Plane, ...]
) -> tuple[Any, ...]:
    """The attributes of an AxialView that follow its scan."""
    steps = np.reshape(steps_zyx, (3, 3))
    # Planes are judged by their normals, not their steps: gantry tilt makes the two differ.
    normals = np.linalg.inv(steps).T
    plane_distances = 1 / np.linalg.norm(normals, axis=1)
    normals = normals * plane_distances[:, None]
    across = _acquired_axis(shape_zyx, plane_distances)
    plane = None if across is None else max(PLANES, key=lambda p: abs(normals[across] @ DIRECTIONS[p][0]))
    if across is None or plane is None or plane not in planes:
        plane = planes[0]
        across = int(np.argmax(np.abs(normals @ DIRECTIONS[plane][0])))
    forward, rightward = DIRECTIONS[plane]
    # The names are those of the axial plane.
    up = normals[across] * np.sign(normals[across] @ forward)
    left = rightward - (rightward @ up) * up
    left /= np.linalg.norm(left)
    back = np.cross(up, left)
    row, column = sorted({0, 1, 2} - {across}, key=lambda a: abs(steps[a] @ left) / np.linalg.norm(steps[a]))
    signs = np.sign([normals[across] @ up, steps[row] @ back, steps[column] @ left])
    return (
        (across, row, column),
        tuple(bool(sign < 0) for sign in signs),
        np.array([back, left]) @ steps[[row, column]].T * signs[1:],
        float(plane_distances[across]) if shape_zyx[across] > 1 else None,
        float(np.degrees(np.arccos(min(1.0, up @ forward)))),
        plane,
    )


def _acquired_axis(shape_zyx: Index3, distances_mm: np.ndarray) -> int | None:
    """The axis across a lone slice, thick slices or a thin slab. None for a block of cubic voxels."""
    if 1 in shape_zyx:
        return shape_zyx.index(1)
    for lengths, ratio in [(distances_mm, THICK_SLICE_RATIO), (1 / (distances_mm * shape_zyx), SLAB_RATIO)]:
        _, second, first = np.sort(lengths)
        if first > (ratio + 1e-3) * second:
            return int(lengths.argmax())
    return None


def _taken(values: Sequence[int], axes: Sequence[int]) -> Index3:
    return int(values[axes[0]]), int(values[axes[1]]), int(values[axes[2]])
