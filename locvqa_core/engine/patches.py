"""From a tile's glimpses to rectangles of the scan's own pixels, each when a question first needs it."""

import threading
import weakref
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.models.card import SCORE_FLOOR, score_logit
from locvqa_core.transforms.resampling import NEGLIGIBLE_PIXELS, Grid, Pair, Rectangle
from locvqa_core.transforms.tiles import Tile

# A glimpse is kept around what exceeds FAINT_LOGIT or, if it is fainter than that, around its peak.
FAINT_LOGIT = -5.0
BELOW_PEAK = 1.5
MARGIN_PIXELS = 4
PLACED_BYTES = 256 * 2**20
OBJECT_BYTES = 1_000  # what is kept beside an array's values
WHOLE_PIECE_SHARE = 0.4  # where more of a piece is needed, all is placed, to serve later regions too


class Summary(NamedTuple):
    peak: float
    peak_pixel: tuple[int, int]
    total: float


@dataclass(frozen=True, eq=False)
class Patch:
    """A rectangle of an axial slice."""

    row: int
    column: int
    values: np.ndarray

    @property
    def area(self) -> Rectangle:
        rows, columns = self.values.shape
        return Rectangle(self.row, self.column, self.row + rows, self.column + columns)

    def within(self, area: Rectangle) -> np.ndarray:
        top, left, bottom, right = area
        return self.values[top - self.row : bottom - self.row, left - self.column : right - self.column]

    def touches(self, area: Rectangle) -> bool:
        shared = self.area.overlap(area)
        return shared is not None and pixel_count(self.within(shared)) > 0

    def used_part(self, area: Rectangle) -> Rectangle | None:
        """The smallest rectangle around a mask's pixels in the area."""
        mask = self.within(area)
        rows = np.flatnonzero(mask.any(axis=1)).tolist()
        if not rows:
            return None
        columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0)).tolist()
        top, left = area.top, area.left
        return Rectangle(top + rows[0], left + columns[0], top + rows[-1] + 1, left + columns[-1] + 1)

    def summary(self) -> Summary:
        row, column = divmod(int(self.values.argmax()), self.values.shape[1])
        pixel = self.row + row, self.column + column
        return Summary(float(self.values[row, column]), pixel, float(self.values.sum()))


def pixel_count(mask: np.ndarray) -> int:
    """The whole scan's mask is one value repeated, which NumPy would count one by one."""
    return mask.size * bool(mask.flat[0]) if not any(mask.strides) else int(np.count_nonzero(mask))


@dataclass(eq=False)
class Piece:
    """One concept's glimpse in one tile. A pixel's value is the same whichever rectangle is asked for.

    Attributes:
        origin, stride: Where on the canvas `logits` begin, and the side of their pixels.
        start, stop: The rectangle of the canvas that it answers for.
    """

    grid: Grid
    logits: np.ndarray = field(repr=False)
    origin: Pair
    stride: float
    start: Pair
    stop: Pair
    placed: Patch | None = field(default=None, repr=False)

    @cached_property
    def area(self) -> Rectangle:
        return self.grid.footprint(self.start, self.stop)

    @cached_property
    def summary(self) -> Summary:
        return self.patch().summary()

    def patch(self) -> Patch:
        return Patch(self.area.top, self.area.left, self.within(self.area))

    def within(self, area: Rectangle) -> np.ndarray:
        placed = self.placed
        if placed is None or placed.area.overlap(area) != area:
            wanted = self.area if area.size > WHOLE_PIECE_SHARE * self.area.size else area
            placed = self.placed = Patch(wanted.top, wanted.left, self._probabilities(wanted))
            _PLACED.add(self, OBJECT_BYTES + placed.values.nbytes)
        return placed.within(area)

    def _probabilities(self, area: Rectangle) -> np.ndarray:
        centres = self.grid.centres(area)
        rows, columns = (
            (at - edge) / self.stride - 0.5 for at, edge in zip(centres, self.origin, strict=True)
        )
        values = self.grid.interpolate(-self.logits, rows, columns)
        with np.errstate(over="ignore"):  # SciPy's expit takes ten times as long
            np.exp(values, out=values)
        values += 1
        np.divide(1, values, out=values)
        if not self.grid.is_aligned:  # the area takes in more than the piece
            for at, low, high in zip(centres, self.start, self.stop, strict=True):
                values *= (at >= low - NEGLIGIBLE_PIXELS) & (at < high - NEGLIGIBLE_PIXELS)
        return values


class _Placed:
    """Placed values take twenty times the logits' room. Past a limit the oldest go, to be made again."""

    def __init__(self) -> None:
        self._pieces: deque[tuple[weakref.ref[Piece], int]] = deque()
        self._nbytes, self._lock = 0, threading.Lock()

    def add(self, piece: Piece, nbytes: int) -> None:
        with self._lock:
            self._pieces.append((weakref.ref(piece), nbytes))
            self._nbytes += nbytes
            while self._nbytes > PLACED_BYTES:
                reference, freed = self._pieces.popleft()
                self._nbytes -= freed
                if oldest := reference():
                    oldest.placed = None


_PLACED = _Placed()


def pieces_of(grid: Grid, tile: Tile, tile_pixels: int, logits: np.ndarray) -> dict[int, Piece]:
    """By each concept's number, the part of its glimpse that is worth keeping."""
    stride, (row, column), pieces = tile_pixels / logits.shape[-1], tile.corner, {}
    for concept, (top, left, bottom, right) in _worth_keeping(logits).items():
        start = max(row + stride * top, tile.start[0]), max(column + stride * left, tile.start[1])
        stop = min(row + stride * bottom, tile.stop[0]), min(column + stride * right, tile.stop[1])
        if start[0] < stop[0] and start[1] < stop[1]:
            top, left = max(top - 1, 0), max(left - 1, 0)  # interpolation reaches one pixel further
            kept = logits[concept, top : bottom + 1, left : right + 1].copy()
            pieces[concept] = Piece(
                grid, kept, (row + stride * top, column + stride * left), stride, start, stop
            )
    return pieces


def _worth_keeping(logits: np.ndarray) -> dict[int, list[int]]:
    """[top, left, bottom, right] in glimpse pixels, for each concept that is seen at all."""
    peaks = logits.max(axis=(1, 2))
    if not (peaks < np.inf).all():  # which would otherwise pass for seeing nothing
        raise InputError("The model's values overflow, so its weights are damaged. Copy or train it again.")
    least = np.minimum(np.maximum(peaks - BELOW_PEAK, score_logit(SCORE_FLOOR)), FAINT_LOGIT)
    above = logits > least[:, None, None]
    used = np.stack([above.any(axis=2), above.any(axis=1)], axis=1)
    starts, stops = used.argmax(axis=2), used.shape[2] - used[..., ::-1].argmax(axis=2)
    boxes = np.concatenate([starts - MARGIN_PIXELS, stops + MARGIN_PIXELS], axis=1).tolist()
    return {concept: boxes[concept] for concept in (peaks > least).nonzero()[0].tolist()}
