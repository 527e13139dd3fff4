"""Encoding axial slices into glimpses on the scan's own grid, once each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from locvqa_core.engine.patches import Patch, footprint, place_tile
from locvqa_core.imaging.scan import Scan
from locvqa_core.models.card import Card
from locvqa_core.transforms.appearance import may_be_hounsfield
from locvqa_core.transforms.preprocessing import Canvas, as_channels
from locvqa_core.transforms.tiles import Tile, body_of, cut, holds_tissue, plan_tiles

BATCH_TILES = 4
CACHE_BYTES = 768 * 2**20
Progress = Callable[[int, int], None]


class Network(Protocol):
    def look(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


@dataclass(eq=False)
class EncodedSlice:
    """Attributes:

    unseen: Tiles that no region has yet needed, with the rectangle that each answers for.
    distance: From the model's domain, judged on the central tile; infinite for what is plainly not CT.
    earlier_distances: The same, from the domain of each earlier head.
    midline_column: The body's centre on the canvas.
    body_is_cut: The body reaches the image's left or right edge, so that its centre is less sure.
    patches: For each concept's number, its glimpse wherever that is not 0.
    """

    unseen: dict[Tile, Patch]
    distance: float
    midline_column: float
    body_is_cut: bool
    patches: dict[int, list[Patch]] = field(default_factory=dict)
    earlier_distances: list[float] = field(default_factory=list)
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
        seen = as_channels(
            [image if at == index else canvas.image(canvas.view.slice(at)) for at in canvas.around(index)]
        )
        if known:
            return _Job(index, known, known.needed_for(mask), seen, is_new=False)
        if self.card.domain.has_fat and not (canvas.view.scan.is_picture or may_be_hounsfield(values)):
            return _Job(index, EncodedSlice({}, np.inf, 0.0, True), [], image, is_new=False)
        central, *outer = plan_tiles(image, self.card.preprocessing.tile_pixels)
        body = body_of(image).sum(axis=0) + 1e-9
        encoded = EncodedSlice(
            {tile: footprint(canvas, tile.start, tile.stop) for tile in outer if holds_tissue(image, tile)},
            distance=np.inf,
            midline_column=float(np.average(np.arange(len(body)), weights=body)),
            body_is_cut=bool(body[[min(1, len(body) - 1), -2]].max() > body.max() / 2),
        )
        return _Job(index, encoded, [central, *encoded.needed_for(mask)], seen, is_new=True)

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
                    *job.encoded.earlier_distances, job.encoded.distance = np.ravel(distance).tolist()
                for concept, patch in place_tile(canvas, tile, logits):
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
