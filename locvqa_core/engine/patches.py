"""From a tile's glimpses to rectangles of the scan's own pixels."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, special

from locvqa_core.imaging.region import bounding_box
from locvqa_core.models.card import SCORE_FLOOR, score_logit
from locvqa_core.transforms.preprocessing import Canvas
from locvqa_core.transforms.tiles import Tile

# A glimpse is kept around what exceeds FAINT_LOGIT or, if it is fainter than that, around its peak.
FAINT_LOGIT = -5.0
BELOW_PEAK = 1.5
MARGIN_PIXELS = 4


@dataclass(frozen=True, eq=False)
class Patch:
    """A rectangle of an axial slice."""

    row: int
    column: int
    values: np.ndarray

    def overlap(self, other: "Patch") -> tuple["Patch", np.ndarray] | None:
        """This patch and the other's values, both cut to the rectangle that they share."""
        row, column = max(self.row, other.row), max(self.column, other.column)
        mine, theirs = (each.values[row - each.row :, column - each.column :] for each in (self, other))
        rows, columns = min(mine.shape[0], theirs.shape[0]), min(mine.shape[1], theirs.shape[1])
        if not rows or not columns:
            return None
        return Patch(row, column, mine[:rows, :columns]), theirs[:rows, :columns]


def footprint(canvas: Canvas, start: ArrayLike, stop: ArrayLike) -> Patch:
    """The rectangle of the slice around a rectangle of the canvas."""
    corners = np.array(list(product(*np.transpose([start, stop])))) - 0.5
    in_view = (corners - canvas.shift) @ np.linalg.inv(canvas.matrix).T
    low, high = np.clip([np.floor(in_view.min(0)), np.ceil(in_view.max(0)) + 1], 0, canvas.view.shape[1:])
    return Patch(int(low[0]), int(low[1]), np.broadcast_to(True, (high - low).astype(int)))


def place_tile(canvas: Canvas, tile: Tile, logits: np.ndarray) -> Iterator[tuple[int, Patch]]:
    """Each concept's number and glimpse, interpolated at the centres of the scan's own pixels."""
    stride = canvas.preprocessing.tile_pixels / logits.shape[-1]
    corner = np.array(tile.corner)
    for concept, glimpse in enumerate(logits):
        if (box := _worth_keeping(glimpse)) is None:
            continue
        start, stop = np.clip(corner + stride * box, tile.start, tile.stop)
        area = footprint(canvas, start, stop)
        if (start >= stop).any() or not area.values.size:
            continue
        rows, columns = np.ogrid[: area.values.shape[0], : area.values.shape[1]]
        origin = canvas.matrix @ (area.row, area.column) + canvas.shift + 0.5
        on_canvas = [at + m[0] * rows + m[1] * columns for at, m in zip(origin, canvas.matrix, strict=True)]
        in_glimpse = [(at - edge) / stride - 0.5 for at, edge in zip(on_canvas, corner, strict=True)]
        values = special.expit(ndimage.map_coordinates(glimpse, in_glimpse, order=1, mode="nearest"))
        for at, low, high in zip(on_canvas, start, stop, strict=True):
            values *= (at >= low - 1e-3) & (at < high - 1e-3)  # rounding must not decide whose a pixel is
        yield concept, Patch(area.row, area.column, values)


def _worth_keeping(glimpse: np.ndarray) -> np.ndarray | None:
    """[start, stop] in glimpse pixels."""
    box = bounding_box(glimpse > np.clip(glimpse.max() - BELOW_PEAK, score_logit(SCORE_FLOOR), FAINT_LOGIT))
    if box is None:
        return None
    return np.transpose([(part.start - MARGIN_PIXELS, part.stop + MARGIN_PIXELS) for part in box])
