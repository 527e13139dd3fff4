"""Simulating other contrast phases from a portal-venous CT and its labels."""

import numpy as np
from scipy import ndimage

UNENHANCED_HU = 40.0
BONE_HU = 260.0


def scale_enhancement(slice_hu: np.ndarray, labels: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Multiply what lies above unenhanced soft tissue by `gains[label]`, leaving bone and noise alone."""
    dense = (slice_hu > BONE_HU) & ~ndimage.binary_dilation(labels > 0, iterations=2)
    bone = ndimage.binary_fill_holes(ndimage.binary_closing(dense, iterations=3) | dense) & (labels == 0)
    gain = ndimage.gaussian_filter(np.where(bone, 1.0, gains[labels]), 1.0)
    enhancement = np.maximum(ndimage.gaussian_filter(slice_hu, 0.7) - UNENHANCED_HU, 0)
    return (slice_hu + (gain - 1) * enhancement).astype(np.float32)
