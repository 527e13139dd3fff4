"""Encoding axial slices into glimpses on the scan's own grid, once each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage, special

from locvqa_core.engine.scope import may_be_hounsfield
from locvqa_core.imaging.region import bounding_box
from locvqa_core.imaging.scan import Scan
from locvqa_core.models.card import SCORE_FLOOR, Card, score_logit
from locvqa_core.transforms.preprocessing import Canvas
from locvqa_core.transforms.tiles import AIR, Tile, cut, holds_tissue, plan_tiles

BATCH_TILES = 4
CACHE_BYTES = 768 * 2**20
Progress = Callable[[int, int], None]


class Network(Protocol):
    def look(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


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


@dataclass(eq=False)
class EncodedSlice:
    """Attributes:

    unseen: Tiles that no region has yet needed, with the rectangle that each answers for.
    distance: From the model's domain, judged on the central tile; infinite for what is plainly not CT.
    midline_column: The body's centre on the canvas.
    body_is_cut: The body reaches the image's left or right edge, so that its centre is less sure.
    patches: For each concept's number, its glimpse wherever that is not 0.
    """

    unseen: dict[Tile, Patch]
    distance: float
    midline_column: float
    body_is_cut: bool
    patches: dict[int, list[Patch]] = field(default_factory=dict)
    nbytes: int = 2_000

    def needed_for(self, mask: Patch) -> list[Tile]:
        overlaps = {tile: mask.overlap(area) for tile, area in self.unseen.items()}
        return [tile for tile, overlap in overlaps.items() if overlap and overlap[0].values.any()]


@dataclass(frozen=True)
class _Job:
    index: int
    encoded: EncodedSlice
    tiles: list[Tile]
    image: np.ndarray
    is_new: bool


class SliceEncoder:
    """Keeps what it has encoded while the scan lives, dropping the least recently used past a limit."""

    def __init__(self, card: Card, network: Callable[[], Network]) -> None:
        self.card, self.network = card, network
        self._cache: WeakKeyDictionary[Scan, dict[int, EncodedSlice]] = WeakKeyDictionary()

    def forget(self) -> None:
        self._cache.clear()

    def encode(
        self, canvas: Canvas, masks: Mapping[int, Patch], progress: Progress | None = None
    ) -> dict[int, EncodedSlice]:
        """The slices that `masks` lie on, with every tile that they touch."""
        scan = canvas.view.scan
        cached = self._cache[scan] = self._cache.pop(scan, {})
        found = {index: cached.pop(index) for index in masks if index in cached}
        cached.update(found)
        todo = [i for i, mask in masks.items() if i not in found or found[i].needed_for(mask)]
        jobs: Iterator[_Job] = (self._prepare(canvas, i, masks[i], found.get(i)) for i in todo)
        for done in range(0, len(todo), BATCH_TILES):
            if progress:
                progress(done, len(todo))
            batch = list(islice(jobs, BATCH_TILES))
            self._run(canvas, batch)
            for job in batch:
                found[job.index] = cached[job.index] = job.encoded
            self._trim()
        if progress and todo:
            progress(len(todo), len(todo))
        return {index: found[index] for index in masks}

    def _prepare(self, canvas: Canvas, index: int, mask: Patch, known: EncodedSlice | None) -> _Job:
        values = canvas.view.slice(index)
        image = canvas.image(values)
        if known:
            return _Job(index, known, known.needed_for(mask), image, is_new=False)
        if not (canvas.view.scan.is_picture or may_be_hounsfield(values)):
            return _Job(index, EncodedSlice({}, np.inf, 0.0, True), [], image, is_new=False)
        central, *outer = plan_tiles(image, self.card.preprocessing.tile_pixels)
        body = (image > AIR).sum(axis=0) + 1e-9
        encoded = EncodedSlice(
            {tile: _footprint(canvas, tile.start, tile.stop) for tile in outer if holds_tissue(image, tile)},
            distance=np.inf,
            midline_column=float(np.average(np.arange(len(body)), weights=body)),
            body_is_cut=bool(body[[min(1, len(body) - 1), -2]].max() > body.max() / 2),
        )
        return _Job(index, encoded, [central, *encoded.needed_for(mask)], image, is_new=True)

    def _run(self, canvas: Canvas, jobs: list[_Job]) -> None:
        size = self.card.preprocessing.tile_pixels
        work = [(job, tile) for job in jobs for tile in job.tiles]
        for start in range(0, len(work), BATCH_TILES):
            batch = work[start : start + BATCH_TILES]
            results = self.network().look(
                np.stack([cut(job.image, tile.corner, size) for job, tile in batch])
            )
            for (job, tile), logits, distance in zip(batch, *results, strict=True):
                if job.is_new and tile is job.tiles[0]:
                    job.encoded.distance = float(distance)
                for concept, patch in dict(_place(canvas, tile, logits)).items():
                    job.encoded.patches.setdefault(concept, []).append(patch)
                    job.encoded.nbytes += patch.values.nbytes
                job.encoded.unseen.pop(tile, None)

    def _trim(self) -> None:
        entries = [(slices, index) for slices in self._cache.values() for index in slices]
        excess = sum(slices[index].nbytes for slices, index in entries) - CACHE_BYTES
        for slices, index in entries:
            if excess <= 0:
                break
            excess -= slices.pop(index).nbytes


def _footprint(canvas: Canvas, start: tuple[float, ...], stop: tuple[float, ...]) -> Patch:
    """The rectangle of the slice around a rectangle of the canvas."""
    corners = np.array(list(product(*zip(start, stop, strict=True)))) - 0.5
    in_view = (corners - canvas.shift) @ np.linalg.inv(canvas.matrix).T
    low, high = np.clip([np.floor(in_view.min(0)), np.ceil(in_view.max(0)) + 1], 0, canvas.view.shape[1:])
    return Patch(int(low[0]), int(low[1]), np.broadcast_to(True, (high - low).astype(int)))


def _place(canvas: Canvas, tile: Tile, logits: np.ndarray) -> Iterator[tuple[int, Patch]]:
    """Each concept's glimpse, interpolated at the centres of the scan's own pixels."""
    stride = canvas.preprocessing.tile_pixels / logits.shape[-1]
    corner, floor = np.array(tile.corner), score_logit(SCORE_FLOOR)
    for concept, concept_logits in enumerate(logits):
        if (box := bounding_box(concept_logits > floor)) is None:
            continue
        start = np.maximum(tile.start, corner + stride * np.array([part.start - 1 for part in box]))
        stop = np.minimum(tile.stop, corner + stride * np.array([part.stop + 1 for part in box]))
        area = _footprint(canvas, tuple(start), tuple(stop))
        if (start >= stop).any() or not area.values.size:
            continue
        rows, columns = np.ogrid[: area.values.shape[0], : area.values.shape[1]]
        origin = canvas.matrix @ (area.row, area.column) + canvas.shift + 0.5
        on_canvas = [at + m[0] * rows + m[1] * columns for at, m in zip(origin, canvas.matrix, strict=True)]
        in_glimpse = [(at - edge) / stride - 0.5 for at, edge in zip(on_canvas, corner, strict=True)]
        placed = ndimage.map_coordinates(concept_logits, in_glimpse, order=1, mode="nearest")
        kept = placed > floor
        for at, low, high in zip(on_canvas, tile.start, tile.stop, strict=True):
            kept &= (at >= low - 1e-3) & (at < high - 1e-3)  # rounding must not decide whose a pixel is
        yield concept, Patch(area.row, area.column, special.expit(placed) * kept)
