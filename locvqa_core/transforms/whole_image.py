"""A whole slice as the picture that the papers' models take, and a region on their grid of cells."""

import numpy as np
from PIL import Image

from locvqa_core.imaging.scan import Scan

BRIGHT_PERCENTILE = 99.5
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def as_picture(scan: Scan, values: np.ndarray, window: tuple[float, float] | None = None) -> np.ndarray:
    """One slice of `scan` as uint8 [row, column, 3]. Measured values take `window`, or their own range."""
    if scan.is_picture or scan.is_colour:
        low, high = 0.0, max(255.0, float(values.max()))
    else:
        low, high = window or (float(values.min()), float(np.percentile(values, BRIGHT_PERCENTILE)))
    shown = np.clip((values.astype(np.float32) - low) / max(high - low, 1e-9), 0, 1)
    picture = np.rint(255 * (1 - shown if scan.inverted else shown)).astype(np.uint8)
    return picture if scan.is_colour else np.repeat(picture[..., None], 3, axis=2)


def resized(picture: np.ndarray, pixels: int) -> np.ndarray:
    """Stretched to a square, so that no part of the image is cut off."""
    return np.array(Image.fromarray(picture).resize((pixels, pixels), Image.Resampling.BILINEAR))


def standardised(picture: np.ndarray) -> np.ndarray:
    """As the backbones take it: float32 [1, 3, row, column], by ImageNet's mean and spread."""
    mean, spread = np.array([IMAGENET_MEAN, IMAGENET_STD], np.float32)
    return ((picture.astype(np.float32) / 255 - mean) / spread)[None].transpose(0, 3, 1, 2)


def covered_cells(mask: np.ndarray, cells: int) -> np.ndarray:
    """bool [cells, cells]: true where the mask covers any part of a cell, so that no region vanishes."""
    return covered_mask(mask, (cells, cells))


def covered_mask(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The same on any grid, coarser or finer."""
    for cells in shape:
        edges = np.arange(cells + 1) * len(mask)
        starts, stops = edges[:-1] // cells, -(-edges[1:] // cells)
        mask = (np.logical_or.reduceat(mask, starts) | mask[stops - 1]).T
    return mask
