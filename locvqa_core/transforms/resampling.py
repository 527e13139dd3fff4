"""Bilinear resampling between a slice and its canvas.

SciPy's filters define it. Where rows stay rows, the same sums are taken one axis at a time, which is ten
times as fast and needs no import of `scipy.ndimage`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Pair = Sequence[float]  # a row and a column
NEGLIGIBLE_PIXELS = 1e-3  # rounding in an affine stays below this, and must not decide whose a pixel is
BLUR_REACH = 4  # in standard deviations, as in SciPy


class Rectangle(NamedTuple):
    """Pixels of a slice; `bottom` and `right` are the first beyond it."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def size(self) -> int:
        return max(self.bottom - self.top, 0) * max(self.right - self.left, 0)

    def overlap(self, other: "Rectangle") -> "Rectangle | None":
        top, bottom = max(self.top, other.top), min(self.bottom, other.bottom)
        left, right = max(self.left, other.left), min(self.right, other.right)
        return Rectangle(top, left, bottom, right) if top < bottom and left < right else None


@dataclass(frozen=True, eq=False)
class Grid:
    """A canvas's geometry. It holds no scan, so whatever is cached may keep it.

    Attributes:
        matrix, shift: (row, column) of the slice -> (row, column) of the canvas.
    """

    slice_shape: tuple[int, int]
    shape: tuple[int, int]
    matrix: np.ndarray
    shift: np.ndarray

    @staticmethod
    def around(slice_shape: tuple[int, int], matrix: np.ndarray) -> "Grid":
        """The smallest canvas that holds the slice, centred on it."""
        return _grid_around(slice_shape, tuple(matrix.ravel().tolist()))

    @cached_property
    def is_aligned(self) -> bool:
        (down, across), (aside, right) = self.matrix.tolist()
        drift = max(abs(across), abs(aside)) * max(self.slice_shape)
        return down > 0 and right > 0 and drift < NEGLIGIBLE_PIXELS / 2

    @cached_property
    def steps(self) -> list[float]:
        """The distance on the canvas between the slice's rows, and between its columns."""
        return np.linalg.norm(self.matrix, axis=0).tolist()

    @cached_property
    def shrinkers(self) -> "tuple[csr_array, csr_array]":
        """`rows` and `columns` such that an aligned canvas is `rows @ slice @ columns.T`."""
        rows, columns = (
            _blurred_samples((np.arange(count) - shift) / step, size, _blur(step))
            for count, size, (step, shift) in zip(self.shape, self.slice_shape, self._axes, strict=True)
        )
        return rows, columns

    def shrink(self, values: np.ndarray) -> np.ndarray:
        """A float32 slice on the canvas, blurred first so that it does not alias. Beyond it lies 0."""
        if self.is_aligned:
            rows, columns = self.shrinkers
            return np.ascontiguousarray((columns @ (rows @ values).T).T)
        from scipy import ndimage

        return self.sample(ndimage.gaussian_filter(values, [*map(_blur, self.steps)]), order=1)

    def sample(self, values: np.ndarray, order: int) -> np.ndarray:
        from scipy import ndimage

        inverse = np.linalg.inv(self.matrix)
        return ndimage.affine_transform(
            values, inverse, -inverse @ self.shift, self.shape, order=order, mode="grid-constant"
        )

    def footprint(self, start: Pair, stop: Pair) -> Rectangle:
        """Around the slice's pixels whose centres lie in a rectangle of the canvas."""
        edge = 0.5 + NEGLIGIBLE_PIXELS
        if self.is_aligned:
            (down, row), (right, column) = self._axes
            low, high = (((y - edge - row) / down, (x - edge - column) / right) for y, x in (start, stop))
        else:
            corners = np.array(list(product(*zip(start, stop, strict=True)))) - edge
            in_slice = (corners - self.shift) @ np.linalg.inv(self.matrix).T
            low, high = in_slice.min(0), in_slice.max(0) + 1
        sizes = self.slice_shape * 2
        return Rectangle(*(min(max(math.ceil(at), 0), n) for at, n in zip((*low, *high), sizes, strict=True)))

    def centres(self, area: Rectangle) -> list[np.ndarray]:
        """The canvas row and column of the area's pixels, counted from the canvas's edge. They broadcast."""
        rows, columns = np.arange(area.top, area.bottom)[:, None], np.arange(area.left, area.right)[None]
        if self.is_aligned:
            (down, row), (right, column) = self._axes
            return [rows * down + (row + 0.5), columns * right + (column + 0.5)]
        return [
            m[0] * rows + m[1] * columns + (at + 0.5) for m, at in zip(self.matrix, self.shift, strict=True)
        ]

    def interpolate(self, image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """float32 values between an image's pixels, and beyond them its edge, at positions like `centres`."""
        if self.is_aligned:
            return _between(_between(image, columns, axis=1), rows, axis=0)
        from scipy import ndimage

        return ndimage.map_coordinates(image, [rows, columns], order=1, mode="nearest")

    @cached_property
    def _axes(self) -> list[tuple[float, float]]:
        """The step and shift of rows, and of columns."""
        return list(zip(self.matrix.diagonal().tolist(), self.shift.tolist(), strict=True))


def _between(image: np.ndarray, positions: np.ndarray, axis: int) -> np.ndarray:
    positions = np.maximum(positions, 0)
    before = positions.astype(np.intp)
    values = image.take(before.ravel(), axis, mode="clip")
    rise = image.take(before.ravel() + 1, axis, mode="clip")
    rise -= values
    rise *= (positions - before).astype(np.float32)
    values += rise
    return values


@lru_cache(maxsize=32)
def _grid_around(slice_shape: tuple[int, int], entries: tuple[float, ...]) -> Grid:
    size, matrix = np.array(slice_shape), np.reshape(entries, (2, 2))
    # Always even, so that rounding in an affine cannot move the grid by half a pixel.
    shape = 2 * np.maximum(np.ceil(np.abs(matrix) @ size / 2 - NEGLIGIBLE_PIXELS), 1).astype(int)
    shift = (shape - 1) / 2 - matrix @ (size - 1) / 2
    return Grid(slice_shape, (int(shape[0]), int(shape[1])), matrix, shift)


def _blur(step: float) -> float:
    return max(1 / step - 1, 0) / 2


def _blurred_samples(positions: np.ndarray, size: int, sigma: float) -> "csr_array":
    """[positions, size]: a Gaussian blur that mirrors at the ends, then linear interpolation."""
    from scipy.sparse import csr_array

    reach = int(BLUR_REACH * sigma + 0.5)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2) if reach else np.ones(1)
    before = np.floor(positions).astype(int)[:, None]
    pair = before + np.arange(2)
    shares = (1 - np.abs(pair - positions[:, None])) * ((pair >= 0) & (pair < size)) / kernel.sum()
    weights = shares[:, :1] * np.append(kernel, 0) + shares[:, 1:] * np.append(0, kernel)
    taken = (before + np.arange(-reach, reach + 2)) % (2 * size)
    taken = np.minimum(taken, 2 * size - 1 - taken)
    starts = np.arange(len(positions) + 1) * weights.shape[1]
    return csr_array((weights.astype(np.float32).ravel(), taken.ravel(), starts), (len(positions), size))
