"""A set of a scan's voxels, stored as a tight crop and its offset."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import Index3, Scan
from locvqa_core.imaging.shapes import reach_of, share_off_grid

MAX_RADIUS_MM = 10_000


@dataclass(frozen=True, eq=False)
class Region:
    """Never empty. Build one with a `from_*` method.

    Attributes:
        crop: bool [z, y, x], the mask within its bounding box.
        offset_zyx: The index in the scan of the crop's first voxel.
        fraction_off_scan: The share of the drawn region that lay outside the scan and was cut away.
    """

    scan: Scan = field(repr=False)
    crop: np.ndarray = field(repr=False)
    offset_zyx: Index3
    name: str = "region"
    fraction_off_scan: float = 0.0

    @property
    def box(self) -> tuple[slice, ...]:
        """The crop's place in the scan: `scan.array[region.box][region.crop]` are the region's values."""
        return tuple(slice(at, at + size) for at, size in zip(self.offset_zyx, self.crop.shape, strict=True))

    @property
    def mask(self) -> np.ndarray:
        """bool [z, y, x] on the scan's whole grid."""
        mask = np.zeros(self.scan.shape_zyx, bool)
        mask[self.box] = self.crop
        return mask

    @property
    def voxel_count(self) -> int:
        return int(np.count_nonzero(self.crop))

    @classmethod
    def whole(cls, scan: Scan) -> "Region":
        """Every voxel, in no memory."""
        return cls(scan, np.broadcast_to(True, scan.shape_zyx), (0, 0, 0), "whole scan")

    @classmethod
    def from_mask(cls, scan: Scan, mask: np.ndarray, name: str = "region") -> "Region":
        """The non-zero voxels of a mask on the scan's grid; [y, x] will do for a single slice."""
        mask = np.asarray(mask)
        if (1, *mask.shape) == scan.shape_zyx:
            mask = mask[None]
        if mask.shape != scan.shape_zyx:
            raise InputError(
                f"The mask is shaped {list(mask.shape)} and the scan {list(scan.shape_zyx)}. Pass a "
                "[z, y, x] mask on the scan's grid, or a file to read_regions, which places it by geometry."
            )
        return cls.from_crop(scan, mask, (0, 0, 0), name)

    @classmethod
    def from_crop(
        cls, scan: Scan, crop: np.ndarray, offset_zyx: Sequence[int], name: str = "region"
    ) -> "Region":
        """The non-zero voxels of a [z, y, x] block at an offset. What lies off the scan is cut away."""
        if crop.dtype.kind == "f" and np.isnan(crop).any():
            raise InputError(f"The mask of '{name}' has NaN voxels. Set them to 0 or 1.")
        start = np.maximum(offset_zyx, 0)
        stop = np.maximum(start, np.minimum(np.add(offset_zyx, crop.shape), scan.shape_zyx))
        on_scan = crop[tuple(map(slice, start - offset_zyx, stop - offset_zyx))]
        tight = bounding_box(on_scan)
        if tight is None:
            if crop.any():
                raise _off_scan(scan, name)
            raise InputError(f"The region '{name}' is empty. Mark at least one voxel.")
        z, y, x = (int(at + part.start) for at, part in zip(start, tight, strict=True))
        kept = on_scan[tight] != 0
        kept.flags.writeable = False
        return cls(scan, kept, (z, y, x), name)

    @classmethod
    def from_box(
        cls, scan: Scan, corner_xyz: Sequence[int], opposite_xyz: Sequence[int], name: str = "box"
    ) -> "Region":
        """The voxels between two corners, both included, given as (x, y, z) indices."""
        corners_zyx = np.array([corner_xyz, opposite_xyz], float)[:, ::-1]
        start, stop = _clip(scan, corners_zyx.min(0), corners_zyx.max(0), name)
        region = cls.from_crop(scan, np.broadcast_to(True, stop - start), start.tolist(), name)
        drawn = np.ceil(corners_zyx.max(0)) + 1 - np.floor(corners_zyx.min(0))
        return replace(region, fraction_off_scan=float(1 - np.prod((stop - start) / drawn)))

    @classmethod
    def from_sphere(
        cls, scan: Scan, centre_xyz: Sequence[float], radius_mm: float, name: str = "sphere"
    ) -> "Region":
        """The voxels whose centres lie within `radius_mm` of an (x, y, z) index."""
        if not 0 < radius_mm <= MAX_RADIUS_MM:
            raise InputError(
                f"A sphere's radius must be above 0 and at most {MAX_RADIUS_MM} mm, not {radius_mm}."
            )
        mm_from_zyx = _millimetre_axes(scan)[:, ::-1]
        centre_zyx, half_axes = np.array(centre_xyz, float)[::-1], radius_mm * np.linalg.inv(mm_from_zyx)
        reach_zyx = reach_of(half_axes, is_ball=True)
        start, stop = _clip(scan, centre_zyx - reach_zyx, centre_zyx + reach_zyx, name)
        z, y, x = (np.arange(a, b) - c for a, b, c in zip(start, stop, centre_zyx, strict=True))
        in_plane_mm = y[:, None, None] * mm_from_zyx[:, 1] + x[None, :, None] * mm_from_zyx[:, 2]
        upward = mm_from_zyx[:, 0]
        squared, leaning = (in_plane_mm**2).sum(-1), 2 * in_plane_mm @ upward
        # The tolerance keeps voxels exactly on the surface inside, whatever the storage order.
        limit = radius_mm**2 * (1 + 1e-6)
        crop = np.stack([squared + step * leaning <= limit - step**2 * (upward @ upward) for step in z])
        outside = share_off_grid(scan.shape_zyx, centre_zyx, half_axes, is_ball=True)
        return replace(cls.from_crop(scan, crop, start.tolist(), name), fraction_off_scan=outside)


def bounding_box(mask: np.ndarray) -> tuple[slice, ...] | None:
    """The smallest box around the non-zero elements; None if there are none."""
    box: tuple[slice, ...] = ()
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        used = np.flatnonzero(mask[box].any(axis=others))
        if not used.size:
            return None
        box += (slice(int(used[0]), int(used[-1]) + 1),)
    return box


def _clip(scan: Scan, low_zyx: np.ndarray, high_zyx: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    start = np.maximum(np.floor(low_zyx), 0)
    stop = np.minimum(np.ceil(high_zyx) + 1, scan.shape_zyx)
    if not (start < stop).all():
        raise _off_scan(scan, name)
    return start.astype(int), stop.astype(int)


def _millimetre_axes(scan: Scan) -> np.ndarray:
    if scan.affine is not None:
        return scan.affine[:3, :3]
    x, y, z = scan.spacing_mm
    if x is None or y is None or (z is None and scan.shape_zyx[0] > 1):
        raise InputError("The image does not state its spacing, so a radius in mm has no size. Use a box.")
    return np.diag([x, y, z or x])


def _off_scan(scan: Scan, name: str) -> InputError:
    slices, rows, columns = scan.shape_zyx
    return InputError(
        f"The region '{name}' lies outside the scan (x 0-{columns - 1}, y 0-{rows - 1}, z 0-{slices - 1}). "
        "Check that it was drawn on this scan."
    )
