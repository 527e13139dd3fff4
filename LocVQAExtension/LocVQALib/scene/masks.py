"""Binary masks on a volume's grid. A voxel belongs to a region if its centre does.

The work is done in generators, which yield between short steps so that the application keeps responding.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from LocVQALib.scene.mapping import Mapping, lattice
from LocVQALib.scene.volumes import array_of

T = TypeVar("T")
Steps: TypeAlias = Generator[None, None, T]

# Inverting a B-spline at one point can take as long as a matrix takes for a thousand.
WARPED_POINTS_PER_STEP = 2048
LATTICE_SIDE = 11
SAME_VOXEL = 0.01


@dataclass(frozen=True, eq=False)
class Mask:
    """`crop` is bool [z, y, x], and `offset_zyx` the index of its first voxel."""

    crop: np.ndarray
    offset_zyx: np.ndarray
    fraction_off_scan: float = 0.0

    @property
    def voxel_count(self) -> int:
        return int(np.count_nonzero(self.crop))


def finish(steps: Steps[T]) -> T:
    """Run the steps in one go."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def tight_mask(labels: np.ndarray, label: int, offset_zyx: Any) -> Steps[Mask | None]:
    """The voxels with a label, cropped to their bounding box; None if there are none."""
    used = [np.zeros(size, bool) for size in labels.shape]
    for z, layer in enumerate(labels):
        found = layer == label
        if found.any():
            used[0][z] = True
            used[1] |= found.any(axis=1)
            used[2] |= found.any(axis=0)
        yield
    if not used[0].any():
        return None
    start, last = np.transpose([np.flatnonzero(along)[[0, -1]] for along in used])
    crop = np.empty(last + 1 - start, bool)
    for layer, kept in zip(labels[tuple(map(slice, start, last + 1))], crop, strict=True):
        np.equal(layer, label, out=kept)
        yield
    return Mask(crop, start + offset_zyx)


def place(crop: np.ndarray, to_voxels: Mapping, shape_zyx: tuple[int, ...]) -> Steps[Mask | None]:
    """A bool [z, y, x] block on the grid that `to_voxels` leads to; None if it covers no voxel there."""
    shift_zyx = _whole_voxel_shift(to_voxels)
    if shift_zyx is not None and (shift_zyx >= 0).all() and (shift_zyx + crop.shape <= shape_zyx).all():
        return Mask(crop, shift_zyx)
    low, high = _reach_zyx(crop.shape, to_voxels)
    start, stop = np.maximum(np.ceil(low), 0), np.minimum(np.floor(high) + 1, shape_zyx)
    if not (start < stop).all():
        return None
    placed = yield from _resample(crop, to_voxels, start.astype(int), stop.astype(int))
    return (yield from tight_mask(placed, 1, start.astype(int)))


def mask_of(voxels_zyx: np.ndarray, shape_zyx: tuple[int, ...]) -> Mask | None:
    """From [n, 3] indices, of which those off the grid are dropped."""
    voxels_zyx = voxels_zyx[((voxels_zyx >= 0) & (voxels_zyx < shape_zyx)).all(axis=1)]
    if not len(voxels_zyx):
        return None
    start = voxels_zyx.min(axis=0)
    crop = np.zeros(voxels_zyx.max(axis=0) + 1 - start, bool)
    crop[tuple((voxels_zyx - start).T)] = True
    return Mask(crop, start)


def touched(crop: np.ndarray, to_voxels: Mapping, shape_zyx: tuple[int, ...]) -> Steps[Mask | None]:
    """The voxels that a block's own centres fall in, for a block so thin that it misses theirs."""
    found = []
    for centres_zyx in _centres(crop, to_voxels):
        nearest = np.floor(centres_zyx + 0.5).astype(int)
        found.append(nearest[((nearest >= 0) & (nearest < shape_zyx)).all(axis=1)])
        yield
    return mask_of(np.concatenate(found), shape_zyx)


def fraction_off_grid(crop: np.ndarray, to_voxels: Mapping, shape_zyx: tuple[int, ...]) -> Steps[float]:
    """The share of a block's true voxels that miss the grid. A large one need only reach its last centres."""
    size_zyx = 1 if to_voxels.matrix is None else np.abs(to_voxels.matrix[2::-1, :3]).max(axis=1)
    middle = np.subtract(shape_zyx, 1) / 2
    limit = middle + np.maximum(size_zyx, 1) / 2 + SAME_VOXEL
    if (np.abs(np.array(_reach_zyx(crop.shape, to_voxels)) - middle) <= limit).all():
        return 0.0
    outside = 0
    for centres_zyx in _centres(crop, to_voxels):
        outside += int((np.abs(centres_zyx - middle) > limit).any(axis=1).sum())
        yield
    return outside / int(np.count_nonzero(crop))


def _centres(crop: np.ndarray, to_voxels: Mapping) -> Iterator[np.ndarray]:
    """Where a block's true voxels land, as [n, 3] (z, y, x), a few at a time."""
    for z, layer in enumerate(crop):
        y, x = np.nonzero(layer)
        points = np.column_stack([x, y, np.full_like(x, z)])
        for first in range(0, len(points), WARPED_POINTS_PER_STEP):
            yield to_voxels(points[first : first + WARPED_POINTS_PER_STEP])[:, ::-1]


def image_of(values_zyx: np.ndarray) -> Any:
    """A vtkImageData that shares the array's memory."""
    image = vtk.vtkImageData()
    image.SetDimensions(values_zyx.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(values_zyx.ravel()))
    return image


def _whole_voxel_shift(mapping: Mapping) -> np.ndarray | None:
    if mapping.matrix is None:
        return None
    shift = np.round(mapping.matrix[:3, 3])
    is_unturned = np.allclose(mapping.matrix[:3, :3], np.eye(3), rtol=0, atol=1e-6)
    return (
        shift[::-1].astype(int)
        if is_unturned and np.allclose(mapping.matrix[:3, 3], shift, rtol=0, atol=SAME_VOXEL)
        else None
    )


def _reach_zyx(shape_zyx: tuple[int, ...], mapping: Mapping) -> tuple[np.ndarray, np.ndarray]:
    if mapping.matrix is not None:
        corners = mapping(lattice(shape_zyx, 2))[:, ::-1]
        return corners.min(axis=0), corners.max(axis=0)
    moved = mapping(lattice(shape_zyx, LATTICE_SIDE))[:, ::-1]
    # A warp can bulge between the lattice's points, so allow a cell more.
    cells = moved.reshape(LATTICE_SIDE, LATTICE_SIDE, LATTICE_SIDE, 3)
    margin = 1 + max(np.abs(np.diff(cells, axis=axis)).max() for axis in range(3))
    return moved.min(axis=0) - margin, moved.max(axis=0) + margin


def _resample(crop: np.ndarray, to_voxels: Mapping, start: np.ndarray, stop: np.ndarray) -> Steps[np.ndarray]:
    # VTK treats an image's outer half voxel specially, so the block gets a border of zeros.
    source = image_of(np.pad(crop.view(np.uint8), 1))
    source.SetOrigin(-1, -1, -1)
    reslice = vtk.vtkImageReslice()
    reslice.SetInputData(source)
    reslice.SetInterpolationModeToNearestNeighbor()
    reslice.SetOutputOrigin(0, 0, 0)
    reslice.SetOutputSpacing(1, 1, 1)
    placed = np.empty(stop - start, np.uint8)
    slices, rows, columns = placed.shape
    if to_voxels.matrix is None:
        reslice.SetResliceTransform(to_voxels.transform.GetInverse())
        rows_per_step = max(1, WARPED_POINTS_PER_STEP // columns)
    else:
        reslice.SetResliceAxes(slicer.util.vtkMatrixFromArray(np.linalg.inv(to_voxels.matrix)))
        rows_per_step = rows
    for z in range(slices):
        for y in range(0, rows, rows_per_step):
            part = placed[z : z + 1, y : y + rows_per_step]
            first = np.add(start, (z, y, 0))
            reslice.SetOutputExtent(np.column_stack([first, first + part.shape - 1])[::-1].ravel().tolist())
            reslice.UpdateWholeExtent()
            part[:] = array_of(reslice.GetOutput())
            yield
    return placed
