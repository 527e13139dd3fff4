"""Moving a mask from its own grid to a scan's. A scan voxel belongs to it if the voxel's centre does."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.imaging.region import Region, bounding_box
from locvqa_core.imaging.scan import Scan
from locvqa_core.imaging.shapes import box_planes
from locvqa_core.io.segments import empty, off_scan

_ZYX = np.ix_([2, 1, 0, 3], [2, 1, 0, 3])
_SAME_VOXEL = 0.01
# A centre exactly on a border falls the same way in the patient, whatever the storage order.
TIE_BREAK_LPS = np.array([1.0, 1.3, 1.7]) * 1e-3


def affine_of(scan: Scan) -> np.ndarray:
    if scan.affine is None:
        raise InputError(
            "The regions are in patient coordinates, and the image has none. "
            "Use a mask of the image's own size, or a box."
        )
    return scan.affine


def shifted(affine: np.ndarray, offset_zyx: Sequence[float] | np.ndarray) -> np.ndarray:
    """The affine of a crop that starts at this index."""
    moved = affine.copy()
    moved[:, 3] = affine @ [*offset_zyx[::-1], 1]
    return moved


def place(name: str, mask: np.ndarray, affine: np.ndarray, scan: Scan) -> Region:
    """Place a bool [z, y, x] mask that has this index (x, y, z) -> LPS affine."""
    box = bounding_box(mask)
    if box is None:
        raise empty(name)
    mask, affine = mask[box], shifted(affine, [part.start for part in box])
    to_scan = (np.linalg.inv(affine_of(scan)) @ affine)[_ZYX]
    corners = _corners(mask.shape, to_scan)
    start = np.maximum(np.floor(corners.min(0) + 0.5), 0)
    stop = np.minimum(np.floor(corners.max(0) + 0.5) + 1, scan.shape_zyx)
    if not (start < stop).all():
        raise off_scan(name)
    if np.abs(corners - _corners(mask.shape, np.rint(to_scan))).max() < _SAME_VOXEL and _only_reorders(
        to_scan
    ):
        crop, start = _reordered(mask, np.rint(to_scan).astype(int))
    else:
        crop = _resampled(mask, affine, to_scan, start.astype(int), stop.astype(int))
    try:
        region = Region.from_crop(scan, crop, start.astype(int).tolist(), name)
    except InputError:
        raise off_scan(name) from None
    return replace(region, fraction_off_scan=_fraction_outside(mask, to_scan, scan))


def _corners(shape: tuple[int, ...], to_scan: np.ndarray) -> np.ndarray:
    corners = np.array(list(itertools.product(*((-0.5, size - 0.5) for size in shape))))
    return corners @ to_scan[:3, :3].T + to_scan[:3, 3]


def _only_reorders(to_scan: np.ndarray) -> bool:
    steps = np.abs(np.rint(to_scan[:3, :3]))
    return bool((steps.sum(0) == 1).all() and (steps.sum(1) == 1).all())


def _reordered(mask: np.ndarray, to_scan: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    crop = mask.transpose(np.abs(to_scan[:3, :3]).argmax(axis=1))
    is_reversed = to_scan[:3, :3].sum(axis=1) < 0
    start = to_scan[:3, 3] - is_reversed * (np.array(crop.shape) - 1)
    return np.flip(crop, tuple(np.flatnonzero(is_reversed))), start


def _resampled(
    mask: np.ndarray, affine: np.ndarray, to_scan: np.ndarray, start: np.ndarray, stop: np.ndarray
) -> np.ndarray:
    from scipy import ndimage

    to_mask = np.linalg.inv(to_scan)
    finest_mm = np.linalg.norm(affine[:3, :3], axis=0).min()
    nudge = np.linalg.solve(affine[:3, :3], TIE_BREAK_LPS * finest_mm)[::-1]
    offset = (to_mask @ [*start, 1])[:3] + nudge
    crop = ndimage.affine_transform(
        mask, to_mask[:3, :3], offset, tuple(stop - start), order=0, mode="grid-constant"
    )
    if not crop.any():  # It slipped between the voxel centres: take the voxels that it lies in.
        for centres in _centres(mask, to_scan):
            indices = np.floor(centres + 0.5).astype(int) - start
            crop[tuple(indices[((indices >= 0) & (indices < crop.shape)).all(axis=1)].T)] = True
    return crop


def _centres(mask: np.ndarray, to_scan: np.ndarray) -> Iterator[np.ndarray]:
    """The mask's voxels as [n, 3] scan indices, a slice at a time."""
    for z, plane in enumerate(mask):
        yield np.argwhere(plane) @ to_scan[:3, 1:3].T + (z * to_scan[:3, 0] + to_scan[:3, 3])


def _fraction_outside(mask: np.ndarray, to_scan: np.ndarray, scan: Scan) -> float:
    # A mask voxel larger than the scan's counts as inside while it still covers the outermost centres.
    margin = np.maximum(np.abs(to_scan[:3, :3]).max(axis=1), 1) / 2 + _SAME_VOXEL
    middle = (np.array(scan.shape_zyx) - 1) / 2
    to_cube = np.c_[to_scan[:3, :3], to_scan[:3, 3] - middle] / (middle + margin)[:, None]
    if (np.abs(_corners(mask.shape, to_cube)) <= 1).all():
        return 0.0
    planes = zip(mask, box_planes(mask.shape, to_cube), strict=True)
    return float(sum(np.count_nonzero(plane & ~inside) for plane, inside in planes) / np.count_nonzero(mask))
