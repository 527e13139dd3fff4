"""Handing a concept's evidence out as a glimpse in the scan's own axes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from locvqa_core.engine.glimpses import Block, Glimpse, Glimpses
from locvqa_core.engine.patches import Patch, Piece
from locvqa_core.engine.pooling import Evidence
from locvqa_core.imaging.scan import Index3
from locvqa_core.transforms.axial import AxialView

Patches = Callable[[], list[tuple[int, Patch]]]


def glimpses_of(evidence: Evidence, concepts: Sequence[str]) -> Glimpses:
    view = evidence.canvas.view
    maps = []
    for concept in concepts:
        patches = partial(_placed, evidence.pieces(concept, evidence.slices))
        peak_index = evidence.pool(concept).peak_index
        maps.append(glimpse_from_patches(evidence.name_of(concept), view, patches, peak_index))
    return Glimpses(tuple(maps), view.scan.shape_zyx)


def _placed(pieces: list[tuple[int, Piece]]) -> list[tuple[int, Patch]]:
    return [(index, piece.patch()) for index, piece in pieces]


def glimpse_from_patches(name: str, view: AxialView, patches: Patches, peak_index: Index3) -> Glimpse:
    """`patches` gives rectangles of the view with their slices. It is called only if the map is wanted."""
    pieces = _Pieces(view, patches, view.offset_in_scan(peak_index))
    return Glimpse(name, pieces.peak_zyx, pieces.block, pieces.slice)


@dataclass(frozen=True, eq=False)
class _Pieces:
    view: AxialView
    patches: Patches
    peak_zyx: Index3

    def block(self) -> Block:
        pieces = self._in_scan()
        if not pieces:
            return np.zeros((1, 1, 1), np.float32), self.peak_zyx
        start = np.min([offset for _, offset in pieces], axis=0)
        stop = np.max([np.add(offset, values.shape) for values, offset in pieces], axis=0)
        return _paste(pieces, start, stop), (int(start[0]), int(start[1]), int(start[2]))

    def slice(self, z: int) -> np.ndarray:
        return _paste(self._in_scan(), np.array([z, 0, 0]), np.array([z + 1, *self.view.scan.shape_zyx[1:]]))[
            0
        ]

    def _in_scan(self) -> list[Block]:
        view = self.view
        return [
            (
                view.turn_back(p.values[None]),
                view.offset_in_scan((index, p.row, p.column), (1, *p.values.shape)),
            )
            for index, p in self.patches()
        ]


def _paste(pieces: list[Block], start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    block = np.zeros(stop - start, np.float32)
    for values, offset in pieces:
        low, high = np.maximum(offset, start), np.minimum(np.add(offset, values.shape), stop)
        if (low < high).all():
            block[tuple(map(slice, low - start, high - start))] += values[
                tuple(map(slice, low - offset, high - offset))
            ]
    return block
