"""A scan's voxels reordered, never resampled, into the slices that a radiologist would call axial."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Index3, Scan, require_finite

LEFT, POSTERIOR, SUPERIOR = np.eye(3)


@dataclass(frozen=True, eq=False)
class AxialView:
    """Indexed [slice, row, column]: towards the head, the back and the patient's left.

    Every storage order of a volume has the same view. A scan without patient geometry is left as it is.

    Attributes:
        axes: For each of the view's axes, the axis of the scan's [z, y, x] that it runs along.
        flipped: For each of the view's axes, whether it runs against the scan's.
        mm_from_index: 2x2, (row, column) -> mm towards the back and the left; None if spacing is unknown.
        slice_mm: The distance between slices; None if unknown.
        tilt_degrees: The angle between the slices and the true axial plane.
    """

    scan: Scan = field(repr=False)
    axes: Index3 = (0, 1, 2)
    flipped: tuple[bool, ...] = (False, False, False)
    mm_from_index: np.ndarray | None = None
    slice_mm: float | None = None
    tilt_degrees: float = 0.0

    @classmethod
    def of(cls, scan: Scan) -> "AxialView":
        if scan.affine is None:
            x, y, z = scan.spacing_mm
            return cls(scan, mm_from_index=np.diag([y, x]) if x and y else None, slice_mm=z)
        steps = scan.affine[:3, :3].T[::-1]
        # Planes are judged by their normals, not their steps: gantry tilt makes the two differ.
        normals = np.linalg.inv(steps).T
        plane_distances = 1 / np.linalg.norm(normals, axis=1)
        normals = normals * plane_distances[:, None]
        across = int(np.argmax(np.abs(normals @ SUPERIOR)))
        up = normals[across] * np.sign(normals[across] @ SUPERIOR)
        left = LEFT - (LEFT @ up) * up
        left /= np.linalg.norm(left)
        back = np.cross(up, left)
        row, column = sorted(
            {0, 1, 2} - {across}, key=lambda a: abs(steps[a] @ left) / np.linalg.norm(steps[a])
        )
        signs = np.sign([normals[across] @ up, steps[row] @ back, steps[column] @ left])
        return cls(
            scan,
            (across, row, column),
            tuple(bool(sign < 0) for sign in signs),
            np.array([back, left]) @ steps[[row, column]].T * signs[1:],
            float(plane_distances[across]) if scan.shape_zyx[across] > 1 else None,
            float(np.degrees(np.arccos(min(1.0, up @ SUPERIOR)))),
        )

    @property
    def shape(self) -> Index3:
        return _triple(np.take(self.scan.shape_zyx, self.axes))

    @property
    def pixel_mm(self) -> np.ndarray | None:
        """The distance between rows and between columns."""
        return None if self.mm_from_index is None else np.linalg.norm(self.mm_from_index, axis=0)

    def slice(self, index: int) -> np.ndarray:
        """One slice as [row, column] or [row, column, 3]. Only a reformatted scan is decoded whole."""
        if self.axes[0] != 0:
            return require_finite(self.turn(self.scan.array)[index])
        z = self.shape[0] - 1 - index if self.flipped[0] else index
        return require_finite(self.turn(self.scan.slice(z)[None])[0])

    def turn(self, array_zyx: np.ndarray) -> np.ndarray:
        """A block in the scan's axes, seen in the view's, without a copy."""
        return np.flip(array_zyx.transpose(*self.axes, *range(3, array_zyx.ndim)), self._flipped_axes)

    def turn_back(self, array: np.ndarray) -> np.ndarray:
        return np.flip(array, self._flipped_axes).transpose(np.argsort(self.axes))

    def place(self, region: Region) -> tuple[np.ndarray, Index3]:
        """A region's crop and offset in the view."""
        crop = self.turn(region.crop)
        return crop, self._mirror(_triple(np.take(region.offset_zyx, self.axes)), crop.shape)

    def offset_in_scan(self, offset: Index3, shape: tuple[int, ...] = (1, 1, 1)) -> Index3:
        """Where a block of the view starts in the scan; by default the block is one voxel."""
        return _triple(np.take(self._mirror(offset, shape), np.argsort(self.axes)))

    @property
    def _flipped_axes(self) -> tuple[int, ...]:
        return tuple(axis for axis, flipped in enumerate(self.flipped) if flipped)

    def _mirror(self, offset: Index3, shape: tuple[int, ...]) -> Index3:
        return _triple(np.where(self.flipped, np.subtract(self.shape, offset) - shape, offset))


def _triple(values: np.ndarray) -> Index3:
    return cast(Index3, tuple(values.tolist()))
