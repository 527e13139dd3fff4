"""Boxes and balls on a voxel grid, in any orientation. Everything is in voxel indices, ordered (z, y, x)."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

_SAMPLE_COUNT = 2**15
_EVEN_STEPS = 1.2207440846057596 ** -np.arange(1, 4)  # The root of x⁴ = x + 1 spreads points best in 3D.


def box_planes(shape_zyx: Sequence[int], to_cube: np.ndarray) -> Iterator[np.ndarray]:
    """Slice by slice, bool [y, x]: the voxels that a 3x4 matrix takes into the cube from -1 to 1."""
    slices, rows, columns = shape_zyx
    y, x = np.arange(rows)[:, None], np.arange(columns)
    slope = np.where(np.abs(to_cube[:, 2]) < 1e-12, 1e-12, to_cube[:, 2])
    for z in range(slices):
        row_starts = z * to_cube[:, 0] + y * to_cube[:, 1] + to_cube[:, 3]
        first, last = np.sort([(-1 - row_starts) / slope, (1 - row_starts) / slope], axis=0)
        yield (x >= first.max(axis=1, keepdims=True)) & (x <= last.min(axis=1, keepdims=True))


def reach_of(half_axes: np.ndarray, is_ball: bool) -> np.ndarray:
    """How far a shape extends from its centre along each axis. Its half axes are the matrix's columns."""
    return np.linalg.norm(half_axes, 2 if is_ball else 1, axis=1)


def share_off_grid(
    shape_zyx: Sequence[int], centre: np.ndarray, half_axes: np.ndarray, is_ball: bool
) -> float:
    """Sampled, since that part may be too large to count.

    A face of the grid cuts nothing off until the shape reaches the first voxel centre beyond it.
    Nor do the faces of a lone slice, whose thickness is unknown.
    """
    sizes, reach = np.array(shape_zyx), reach_of(half_axes, is_ball)
    low = np.where((sizes > 1) & (centre - reach <= -1), -0.5, -np.inf)
    high = np.where((sizes > 1) & (centre + reach >= sizes), sizes - 0.5, np.inf)
    if np.isinf([low, high]).all():
        return 0.0
    points = centre + _samples(is_ball) @ half_axes.T
    return float(((points < low) | (points > high)).any(axis=1).mean())


@cache
def _samples(is_ball: bool) -> np.ndarray:
    """No two share a coordinate, so a thin slab is not missed, as it is between the layers of a lattice."""
    half = np.arange(1, _SAMPLE_COUNT // 2 + 1)[:, None] * _EVEN_STEPS % 1 * 2 - 1
    cube = np.concatenate([half, -half])
    return cube[np.linalg.norm(cube, axis=1) <= 1] if is_ball else cube
