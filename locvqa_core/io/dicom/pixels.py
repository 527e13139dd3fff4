"""From a frame's stored values to modality units or colours."""

import numpy as np
from pydicom.pixels import apply_modality_lut

from locvqa_core.imaging.scan import require_finite
from locvqa_core.io.dicom.palettes import from_palette
from locvqa_core.io.dicom.records import SliceSource
from locvqa_core.io.dicom.stored import StoredFrames


def decode_slice(frames: StoredFrames, source: SliceSource) -> np.ndarray:
    """[y, x] in modality units, or [y, x, 3] as 8-bit RGB."""
    dataset, stored = frames.dataset, frames.frame((source.frame_number or 1) - 1)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return from_palette(stored, dataset)
    if stored.ndim == 3:
        return (stored >> max(dataset.BitsStored - 8, 0)).astype(np.uint8)
    if dataset.get("ModalityLUTSequence"):
        return apply_modality_lut(stored.astype(np.int64), dataset)
    return require_finite(_rescaled(stored, source.slope, source.intercept))


def _rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    if (slope, intercept) == (1, 0):
        return stored
    if stored.dtype.kind != "f" and slope.is_integer() and intercept.is_integer():
        ends = [slope, intercept, *(slope * int(end) + intercept for end in (stored.min(), stored.max()))]
        if max(map(abs, ends)) < 2**15:  # Whatever wraps around on the way comes back.
            return stored.astype(np.int16) * np.int16(slope) + np.int16(intercept)
    return (stored * slope + intercept).astype(np.float32 if stored.itemsize <= 2 else np.float64)
