"""From the slices that a region touches to batches of tiles. Each slice is decoded and resampled once."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

import numpy as np

from locvqa_core.engine.patches import OBJECT_BYTES, Patch, Piece, pieces_of
from locvqa_core.models.card import Card
from locvqa_core.models.looking import Network
from locvqa_core.transforms.appearance import may_be_hounsfield
from locvqa_core.transforms.preprocessing import Canvas
from locvqa_core.transforms.resampling import Rectangle
from locvqa_core.transforms.tiles import Tile, body_of, centre_of, cut_into, holds_tissue, plan_tiles

DECODED_SLICES = 96  # a batch and its neighbours


@dataclass(eq=False)
class EncodedSlice:
    """Attributes:

    central: None for what is plainly not CT.
    outer: The other tiles, with the rectangle that each answers for. One is encoded when a region needs it.
    midline_column: The body's centre on the canvas.
    body_is_cut: The body reaches the image's left or right edge, so that its centre is less sure.
    distance: From the model's domain, judged on the central tile; infinite without one.
    earlier_distances: The same, from the domain of each earlier head.
    pieces: For each tile that has been encoded, the glimpse of each concept that is seen in it.
    """

    central: Tile | None = None
    outer: dict[Tile, Rectangle] = field(default_factory=dict)
    midline_column: float = 0.0
    body_is_cut: bool = True
    distance: float = np.inf
    earlier_distances: list[float] = field(default_factory=list)
    pieces: dict[Tile, dict[int, Piece]] = field(default_factory=dict)
    nbytes: int = 2_000

    def tiles_for(self, mask: Patch) -> list[Tile]:
        if self.central is None:
            return []
        return [self.central, *(tile for tile, area in self.outer.items() if mask.touches(area))]

    def unseen_by(self, mask: Patch) -> list[Tile]:
        if len(self.pieces) > len(self.outer):
            return []
        return [tile for tile in self.tiles_for(mask) if tile not in self.pieces]


@dataclass(frozen=True, eq=False)
class Batch:
    """`images` are each slice's canvases, one or three; `work` names the tiles to cut from them."""

    canvas: Canvas
    network: Network
    slices: dict[int, EncodedSlice]
    images: dict[int, list[np.ndarray]]
    work: list[tuple[int, Tile]]

    def encode(self) -> dict[int, EncodedSlice]:
        preprocessing = self.canvas.preprocessing
        tiles = np.zeros((len(self.work), *preprocessing.tile_shape), np.float32)
        for (index, tile), zeros in zip(self.work, tiles, strict=True):
            images = self.images[index]
            for image, channel in zip(images, zeros if len(images) > 1 else [zeros], strict=True):
                cut_into(channel, image, tile.corner)
        for (index, tile), logits, distances in zip(self.work, *self.network.look(tiles), strict=True):
            encoded = self.slices[index]
            if tile is encoded.central:
                *encoded.earlier_distances, encoded.distance = np.ravel(distances).tolist()
            encoded.pieces[tile] = pieces_of(self.canvas.grid, tile, preprocessing.tile_pixels, logits)
            encoded.nbytes += sum(
                OBJECT_BYTES + piece.logits.nbytes for piece in encoded.pieces[tile].values()
            )
        return self.slices


class Tiler:
    """Works through one region's slices. The network is not loaded for those that are plainly not CT."""

    def __init__(self, card: Card, canvas: Canvas, network: Callable[[], Network]) -> None:
        self._canvas, self._network = canvas, network
        self._needs_fat = card.domain.has_fat and not canvas.view.scan.is_picture
        self._values = lru_cache(DECODED_SLICES)(canvas.view.slice)
        self._images: dict[int, np.ndarray] = {}

    def is_plainly_foreign(self, index: int) -> bool:
        return self._needs_fat and not may_be_hounsfield(self._values(index))

    def batches(
        self, indices: Iterable[int], masks: Mapping[int, Patch], known: Mapping[int, EncodedSlice]
    ) -> Iterator[Batch]:
        waiting = iter(indices)
        for first in waiting:
            network = self._network()
            images = self._images_of([first, *islice(waiting, network.batch_slices - 1)], network)
            slices = {i: known.get(i) or self._planned(self._images[i]) for i in images}
            work = [(i, tile) for i, encoded in slices.items() for tile in encoded.unseen_by(masks[i])]
            yield Batch(self._canvas, network, slices, images, work)

    def _images_of(self, indices: list[int], network: Network) -> dict[int, list[np.ndarray]]:
        around = {index: self._canvas.around(index) for index in indices}
        needed = sorted({at for each in around.values() for at in each})
        self._images = {at: image for at, image in self._images.items() if at >= needed[0]}
        new = [at for at in needed if at not in self._images]
        self._images.update(zip(new, network.images(self._canvas, [*map(self._values, new)]), strict=True))
        return {index: [self._images[at] for at in each] for index, each in around.items()}

    def _planned(self, image: np.ndarray) -> EncodedSlice:
        canvas = self._canvas
        central, *outer = plan_tiles(image, canvas.preprocessing.tile_pixels)
        body = body_of(image).sum(axis=0, dtype=np.int32) + 1e-9
        return EncodedSlice(
            central,
            {
                tile: canvas.grid.footprint(tile.start, tile.stop)
                for tile in outer
                if holds_tissue(image, tile)
            },
            midline_column=centre_of(body),
            body_is_cut=bool(max(body[min(1, len(body) - 1)], body[-2]) > body.max() / 2),
        )
