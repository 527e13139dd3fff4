"""Cutting a canvas of any size into the fixed squares that the network takes."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from locvqa_core.imaging.region import bounding_box

AIR = 0.02  # of the window: at or below it, a pixel holds nothing to recognise
THINNEST_PIXELS = 7


@dataclass(frozen=True)
class Tile:
    """A square of the canvas, and the part of it (`start` to `stop`) that no other tile answers for.

    Tiles depend on the image alone. A voxel's evidence is thus the same in every region that holds it.
    """

    corner: tuple[int, ...]
    start: tuple[int, ...]
    stop: tuple[int, ...]


def body_of(image: np.ndarray) -> np.ndarray:
    """bool [row, column], for a grey or colour canvas."""
    return (image if image.ndim == 2 else image.max(axis=0)) > AIR


def plan_tiles(image: np.ndarray, size: int) -> list[Tile]:
    """A tile centred on the body, then one for each part of the body that it leaves out."""
    body = body_of(image)
    if not body.any():
        body = ~body
    extent = bounding_box(body)
    assert extent is not None
    rows, columns = (_spans(body.sum(1 - axis), extent[axis], size) for axis in (0, 1))
    central, *outer = (Tile(*zip(row, column, strict=True)) for row, column in product(rows, columns))
    return [
        central,
        *(tile for tile in outer if cut(body, tile.start, np.subtract(tile.stop, tile.start)).any()),
    ]


def holds_tissue(image: np.ndarray, tile: Tile) -> bool:
    """False if all that a tile answers for is air and thin shells, such as the couch and clothes."""
    margin = THINNEST_PIXELS // 2
    corner = tuple(at - margin for at in tile.start)
    part = cut(body_of(image), corner, np.subtract(tile.stop, tile.start) + 2 * margin)
    return bool(ndimage.minimum_filter(part, THINNEST_PIXELS, mode="constant").any())


def cut(image: np.ndarray, corner: tuple[int, ...], shape: ArrayLike) -> np.ndarray:
    """A rectangle of the image, zero where it hangs over the edge."""
    sides = np.broadcast_to(shape, 2)
    piece = np.zeros((*image.shape[:-2], *sides), image.dtype)
    start = np.maximum(corner, 0)
    stop = np.maximum(start, np.minimum(np.add(corner, sides), image.shape[-2:]))
    rows, columns = map(slice, start, stop)
    own_rows, own_columns = map(slice, start - corner, stop - corner)
    piece[..., own_rows, own_columns] = image[..., rows, columns]
    return piece


def _spans(mass: np.ndarray, extent: slice, size: int) -> list[tuple[int, int, int]]:
    """(corner, start, stop) along one axis, the central span first."""
    corner = round(np.average(np.arange(len(mass)), weights=mass) + 0.5 - size / 2)
    corner = int(np.clip(corner, *sorted([extent.start, extent.stop - size])))
    spans = [(corner, corner, corner + size)]
    stride = size * 3 // 4  # leaves an outer tile some context on its inner side
    for stop in range(corner, extent.start, -stride):
        start = max(stop - stride, extent.start)
        spans.append((start, start, stop))
    for start in range(corner + size, extent.stop, stride):
        stop = min(start + stride, extent.stop)
        spans.append((stop - size, start, stop))
    return spans
