"""Cutting a canvas of any size into the fixed squares that the network takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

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
    rows, columns = (_spans(body.sum(axis, dtype=np.int32), size) for axis in (1, 0))
    central, *outer = (Tile(*zip(row, column, strict=True)) for row, column in product(rows, columns))
    return [central, *(tile for tile in outer if _part(body, tile).any())]


def holds_tissue(image: np.ndarray, tile: Tile) -> bool:
    """False if all that a tile answers for is air and thin shells, such as the couch and clothes."""
    margin = THINNEST_PIXELS // 2
    return bool(interior_of(body_of(_part(image, tile, margin)), margin, margin).any())


def interior_of(mask: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Where a mask holds that many rows and columns to each side too. It is that much smaller all round."""
    for _ in range(rows):
        mask = mask[:-2] & mask[1:-1] & mask[2:]
    for _ in range(columns):
        mask = mask[:, :-2] & mask[:, 1:-1] & mask[:, 2:]
    return mask


def cut(image: np.ndarray, corner: Sequence[int], shape: Any) -> np.ndarray:
    """A rectangle of the image, zero where it hangs over the edge. `shape` is one side, or both."""
    sides = shape if np.iterable(shape) else (shape, shape)
    return cut_into(np.zeros((*image.shape[:-2], *sides), image.dtype), image, corner)


def cut_into(zeros: np.ndarray, image: np.ndarray, corner: Sequence[int]) -> np.ndarray:
    row, column = corner
    bottom, right = max(row + zeros.shape[-2], 0), max(column + zeros.shape[-1], 0)
    part = image[..., max(row, 0) : bottom, max(column, 0) : right]
    top, left = max(-row, 0), max(-column, 0)
    zeros[..., top : top + part.shape[-2], left : left + part.shape[-1]] = part
    return zeros


def centre_of(mass: np.ndarray) -> float:
    return float((np.arange(len(mass)) * mass).sum() / mass.sum())


def _part(image: np.ndarray, tile: Tile, margin: int = 0) -> np.ndarray:
    sides = [stop - start + 2 * margin for start, stop in zip(tile.start, tile.stop, strict=True)]
    return cut(image, [at - margin for at in tile.start], sides)


def _spans(mass: np.ndarray, size: int) -> list[tuple[int, int, int]]:
    """(corner, start, stop) along one axis, the central span first."""
    used = mass.nonzero()[0]
    extent = range(used[0], used[-1] + 1)
    corner = sorted([extent.start, round(centre_of(mass) + 0.5 - size / 2), extent.stop - size])[1]
    spans = [(corner, corner, corner + size)]
    stride = size * 3 // 4  # leaves an outer tile some context on its inner side
    for stop in range(corner, extent.start, -stride):
        start = max(stop - stride, extent.start)
        spans.append((start, start, stop))
    for start in range(corner + size, extent.stop, stride):
        stop = min(start + stride, extent.stop)
        spans.append((stop - size, start, stop))
    return spans
