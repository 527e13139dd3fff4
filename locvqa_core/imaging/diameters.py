"""Diameters of a mask whose outline runs through the middle of its voxels' outer faces, as in IBSI."""

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

_TIE = 1e-5  # Above the rounding of a NIfTI affine, so that storage order never picks the winner.
_MAX_CHORDS = 4096


def diameter_3d_mm(mask: np.ndarray, steps_mm: np.ndarray) -> float:
    """`steps_mm` is 3x3, with a row for each axis of the mask."""
    voxels = np.concatenate(
        [np.insert(_outer_pixels(plane), 0, index, axis=1) for index, plane in enumerate(mask) if plane.any()]
    )
    points = _hull(_face_centres(voxels)) @ steps_mm
    return max(float(cdist(points[at : at + 512], points[at:]).max()) for at in range(0, len(points), 512))


def long_axis_mm(plane: np.ndarray, steps_mm: np.ndarray) -> float:
    """`steps_mm` is 2x3, with a row for each axis of the plane."""
    points = _hull(_face_centres(_row_ends(plane))) @ steps_mm if plane.any() else np.zeros((1, 3))
    return float(cdist(points, points).max())


def short_axis_mm(plane: np.ndarray, steps_mm: np.ndarray) -> float:
    """The longest line across the outline at right angles to the long axis."""
    from skimage.measure import find_contours

    flat_mm = np.linalg.cholesky(steps_mm @ steps_mm.T)  # The same lengths and angles, in two dimensions.
    points = _hull(_face_centres(_row_ends(plane))) @ flat_mm
    distances = cdist(points, points)
    outlines = [outline @ flat_mm for outline in find_contours(np.pad(plane, 1), 0.5)]
    edges = np.concatenate([np.stack([outline[:-1], outline[1:]], axis=1) for outline in outlines])
    widths = []
    for first, second in np.argwhere(np.triu(are_largest(distances))):
        cos, sin = (points[second] - points[first]) / distances[first, second]
        widths.append(_widest_chord(edges @ [[cos, -sin], [sin, cos]]))
    return max(widths)


def are_largest(lengths: np.ndarray) -> np.ndarray:
    return lengths >= lengths.max() * (1 - _TIE)


def _widest_chord(edges: np.ndarray) -> float:
    """Of [n, 2 ends, (along, across)] edges. The width is linear between vertices, so it peaks at one."""
    tolerance = _TIE * np.ptp(edges[..., 0])
    edges = edges[np.ptp(edges[..., 0], axis=1) > tolerance]
    stations = np.unique(edges[..., 0])
    stations = stations[:: -(-len(stations) // _MAX_CHORDS)]
    first = np.searchsorted(stations, edges[..., 0].min(axis=1) - tolerance)
    counts = np.searchsorted(stations, edges[..., 0].max(axis=1) + tolerance) - first
    crossed = np.arange(counts.sum()) + np.repeat(first - np.cumsum(counts) + counts, counts)
    start, end = np.repeat(edges, counts, axis=0).transpose(1, 2, 0)
    share = np.clip((stations[crossed] - start[0]) / (end[0] - start[0]), 0, 1)
    across = start[1] + share * (end[1] - start[1])
    low, high = np.full(len(stations), np.inf), np.full(len(stations), -np.inf)
    np.minimum.at(low, crossed, across)
    np.maximum.at(high, crossed, across)
    return float((high - low).max())


def _row_ends(plane: np.ndarray) -> np.ndarray:
    """[n, 2]: each row's first and last pixel, among which are all corners of the convex hull."""
    rows = np.flatnonzero(plane.any(axis=1))
    used = plane[rows]
    columns = np.concatenate([used.argmax(axis=1), plane.shape[1] - 1 - used[:, ::-1].argmax(axis=1)])
    return np.stack([np.tile(rows, 2), columns], axis=1)


def _outer_pixels(plane: np.ndarray) -> np.ndarray:
    """The pixels at the hull's corners. Their faces, unlike their centres, never all lie on one line."""
    ends = _row_ends(plane)
    return ends[np.unique(ConvexHull(_face_centres(ends)).vertices // 4)]


def _face_centres(indices: np.ndarray) -> np.ndarray:
    half_steps = np.eye(indices.shape[1]) / 2
    return (indices[:, None] + np.concatenate([half_steps, -half_steps])).reshape(-1, indices.shape[1])


def _hull(points: np.ndarray) -> np.ndarray:
    return points[ConvexHull(points).vertices]
