"""The voxels that a flat closed curve encloses."""

from dataclasses import replace

import numpy as np

from LocVQALib.errors import InputError
from LocVQALib.scene.masks import Mask, mask_of

FLATNESS_VOXELS = 0.5


def enclosed(curve_zyx: np.ndarray, shape_zyx: tuple[int, ...], name: str) -> Mask | None:
    """The layer of voxels, one thick, nearest to the curve's plane and inside it. Points are in voxels."""
    centre = curve_zyx.mean(axis=0)
    normal = np.linalg.svd(curve_zyx - centre, full_matrices=False)[2][-1]
    if np.abs((curve_zyx - centre) @ normal).max() > FLATNESS_VOXELS:
        raise InputError(
            f"The curve '{name}' does not lie in one plane, so it has no inside. "
            "Place its points on one slice, or paint a segment."
        )
    across = int(np.argmax(np.abs(normal)))
    along = [axis for axis in range(3) if axis != across]
    rows, columns = np.nonzero(_fill(curve_zyx[:, along], shape_zyx[along[0]], shape_zyx[along[1]]))
    voxels = np.empty((len(rows), 3), int)
    voxels[:, along] = np.column_stack([rows, columns])
    height = centre[across] - (voxels[:, along] - centre[along]) @ normal[along] / normal[across]
    # The nudge keeps a curve drawn on the border of two slices in one of them.
    voxels[:, across] = np.floor(height + 0.5 + 1e-4)
    mask = mask_of(voxels, shape_zyx)
    if mask and ((curve_zyx < -0.5) | (curve_zyx > np.subtract(shape_zyx, 0.5))).any():
        return replace(mask, fraction_off_scan=max(0.0, 1 - mask.voxel_count / _area(curve_zyx[:, along])))
    return mask


def _area(polygon: np.ndarray) -> float:
    (rows, columns), (next_rows, next_columns) = polygon.T, np.roll(polygon, 1, axis=0).T
    return max(1.0, float(abs(rows @ next_columns - columns @ next_rows)) / 2)


def _fill(polygon: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """bool [row, column] by the even-odd rule, for a polygon of (row, column) points."""
    (row_a, column_a), (row_b, column_b) = polygon.T, np.roll(polygon, 1, axis=0).T
    levels = np.arange(rows)[:, None]
    row, edge = np.nonzero((row_a <= levels) != (row_b <= levels))
    share = (row - row_a[edge]) / (row_b - row_a)[edge]
    crossing = np.ceil(column_a[edge] + share * (column_b - column_a)[edge])
    toggles = np.zeros((rows, columns + 1), bool)
    np.logical_xor.at(toggles, (row, np.clip(crossing, 0, columns).astype(int)), True)
    return np.logical_xor.accumulate(toggles, axis=1)[:, :-1]
