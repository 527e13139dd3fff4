"""Filling closed planar contours by the even-odd rule, at the scan's voxel centres."""

from dataclasses import dataclass

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan, check_size
from locvqa_core.io.placement import affine_of, place, shifted
from locvqa_core.io.planes import FLAT_WITHIN_VOXELS, Layers, Planes

MAX_CROSSINGS = 5_000_000


@dataclass(frozen=True)
class Contours:
    """Contours seen along one scan axis.

    Attributes:
        outlines: Each is [n, 2], indices along the other two scan axes.
        affine: (those two indices, height) -> LPS mm.
    """

    outlines: list[np.ndarray]
    planes: Planes
    affine: np.ndarray


def flatten(name: str, contours_lps: list[np.ndarray], scan: Scan) -> Contours:
    """Find the common plane direction of [n, 3] contours."""
    affine = affine_of(scan)
    if not all(np.isfinite(points).all() for points in contours_lps):
        raise InputError(f"The outline of '{name}' has points that are not numbers. Export it again.")
    contours = [np.linalg.solve(affine[:3, :3], (points - affine[:3, 3]).T).T for points in contours_lps]
    spread = np.max([np.ptp(points, axis=0) for points in contours], axis=0)
    is_flat = bool(spread.min() <= FLAT_WITHIN_VOXELS)
    if is_flat:
        normal = np.eye(3)[2 if spread[2] <= FLAT_WITHIN_VOXELS else spread.argmin()]
    else:
        centred = np.concatenate([points - points.mean(axis=0) for points in contours])
        normal = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    axis = int(np.abs(normal).argmax())
    others = [other for other in range(3) if other != axis]
    to_flat = np.eye(4)[[*others, axis, 3]]
    to_flat[2, :3] = normal / normal[axis]
    heights = [points @ to_flat[2, :3] for points in contours]
    if max(map(np.ptp, heights)) > 1:
        raise InputError(f"The outline of '{name}' does not lie in one plane. Draw it on a single slice.")
    flat_affine = affine @ np.linalg.inv(to_flat)
    mm_per_voxel = 1 / float(np.linalg.norm(np.linalg.inv(flat_affine)[2, :3]))
    planes = Planes(np.array([height.mean() for height in heights]), axis, mm_per_voxel, is_flat)
    return Contours([points[:, others] for points in contours], planes, flat_affine)


def fill(name: str, contours: Contours, layers: Layers, scan: Scan) -> Region:
    points = np.concatenate(contours.outlines)
    low = np.floor(points.min(axis=0))
    columns, rows = (int(size) for size in np.ceil(points.max(axis=0)) - low + 1)
    shape = (int(layers.indices.max()) + 1, rows, columns)
    check_size(shape)
    mask = np.zeros(shape, bool)
    for outline, layer in zip(contours.outlines, layers.indices, strict=True):
        if np.abs(np.diff(np.ceil(outline[:, 1]))).sum() > MAX_CROSSINGS:
            raise InputError(
                f"A contour of '{name}' crosses rows of voxels over {MAX_CROSSINGS:,} times. Simplify it."
            )
        _toggle_inside(mask[layer], outline - low)
    if not mask.any():
        raise InputError(f"The outline of '{name}' encloses no voxel centre. Draw it larger.")
    affine = shifted(contours.affine, [layers.first, low[1], low[0]])
    affine[:3, 2] *= layers.step
    return place(name, mask, affine, scan)


def _toggle_inside(plane: np.ndarray, outline_xy: np.ndarray) -> None:
    """By scan lines, as testing each pixel against each edge takes seconds on a body outline."""
    start, end = outline_xy, np.roll(outline_xy, -1, axis=0)
    first_rows, stop_rows = np.sort(np.ceil([start[:, 1], end[:, 1]]).astype(int), axis=0)
    counts = stop_rows - first_rows
    edges = np.repeat(np.arange(len(start)), counts)
    if not edges.size:
        return
    rows = first_rows[edges] + np.arange(edges.size) - np.repeat(np.cumsum(counts) - counts, counts)
    start, end = start[edges], end[edges]
    crossings = start[:, 0] + (rows - start[:, 1]) * (end[:, 0] - start[:, 0]) / (end[:, 1] - start[:, 1])
    columns = np.clip(np.ceil(crossings).astype(int), 0, plane.shape[1] - 1)
    window = plane[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    toggles = np.zeros_like(window)
    np.logical_xor.at(toggles, (rows - rows.min(), columns - columns.min()), True)
    window ^= np.logical_xor.accumulate(toggles, axis=1)
