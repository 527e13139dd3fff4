"""A region, as the networks take it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from locvqa_core.imaging.region import bounding_box
from locvqa_core.transforms.whole_image import covered_cells

SHADES = 8
TRAITS = 15 + SHADES
RIM_PIXELS = 4


@dataclass(frozen=True, eq=False)
class Focus:
    """Attributes:

    coverage: [cells], the share of each cell that the region covers. A region of one pixel covers some.
    traits: [TRAITS], what cells are too coarse for: the region's place, shape and brightness, each near 0..1.
    """

    coverage: np.ndarray
    traits: np.ndarray

    @classmethod
    def of(cls, picture: np.ndarray, mask: np.ndarray, side: int) -> "Focus":
        """`picture` is resized already, to a multiple of `side`; `mask` may have any size."""
        pixels = len(picture)
        small = covered_cells(mask, pixels)
        coverage = small.reshape(side, pixels // side, side, pixels // side).mean(axis=(1, 3))
        return cls(coverage.ravel().astype(np.float32), _traits(picture[..., 1] / 255, small))


def _traits(grey: np.ndarray, mask: np.ndarray) -> np.ndarray:
    pixels, box = len(mask), bounding_box(mask)
    assert box is not None
    near = tuple(slice(max(part.start - RIM_PIXELS, 0), part.stop + RIM_PIXELS) for part in box)
    body = grey[grey > 0.1]
    centre = np.argwhere(mask).mean(axis=0) / pixels
    fill, extents = mask[box].mean(), np.array(mask[box].shape) / pixels
    grey, mask = grey[near], mask[near]
    inside, area = grey[mask], mask.sum()
    rim = grey[ndimage.maximum_filter(mask, 2 * RIM_PIXELS + 1) & ~mask]
    rim = rim if rim.size else inside
    shape = [
        np.log(area) / np.log(pixels**2),
        fill,
        ndimage.minimum_filter(mask, 3).sum() / area,
        ndimage.minimum_filter(mask, 7).sum() / area,
        1 - area / ndimage.binary_fill_holes(mask).sum(),
    ]
    typical = body.mean() if body.size else 0
    shades = [inside.mean(), 3 * inside.std(), 2 * (inside.mean() - rim.mean()), 3 * rim.std()]
    histogram = np.histogram(inside, SHADES, (0, 1))[0] / area
    parts = [[1], centre, np.sqrt(extents), shape, shades, [2 * (inside.mean() - typical)], histogram]
    return np.concatenate(parts).astype(np.float32)
