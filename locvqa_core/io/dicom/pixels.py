"""From a frame's stored values to modality units or colours."""

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut, apply_modality_lut

from locvqa_core.imaging.scan import require_finite
from locvqa_core.io.dicom.records import SliceSource
from locvqa_core.io.dicom.stored import StoredFrames


def decode_slice(frames: StoredFrames, source: SliceSource) -> np.ndarray:
    """[y, x] in modality units, or [y, x, 3] as 8-bit RGB."""
    dataset, stored = frames.dataset, frames.frame((source.frame_number or 1) - 1)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return _from_palette(stored, dataset)
    if stored.ndim == 3:
        return (stored >> max(dataset.BitsStored - 8, 0)).astype(np.uint8)
    if dataset.get("ModalityLUTSequence"):
        return apply_modality_lut(stored.astype(np.int64), dataset)
    return require_finite(_rescaled(stored, source.slope, source.intercept))


def _from_palette(stored: np.ndarray, dataset: Dataset) -> np.ndarray:
    entries, first, depth = dataset.RedPaletteColorLookupTableDescriptor
    tables = [
        dataset.get(f"{colour}PaletteColorLookupTableData") or b"" for colour in ("Red", "Green", "Blue")
    ]
    if len(tables[0]) == (entries or 2**16):  # pydicom would cut the indices to 8 bits too.
        palette = np.stack([np.frombuffer(table, np.uint8) for table in tables], axis=1)
        return palette.take(stored.astype(np.int32) - first, axis=0, mode="clip")
    colours = apply_color_lut(stored, dataset)[..., :3]
    if colours.dtype == np.uint8 or depth == 8:
        return colours.astype(np.uint8)
    if not dataset.original_encoding[1] and tables[0]:
        colours = colours.byteswap()  # pydicom reads these tables as little-endian.
    return (colours >> 8).astype(np.uint8)


def _rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    if (slope, intercept) == (1, 0):
        return stored
    if stored.dtype.kind != "f" and slope.is_integer() and intercept.is_integer():
        ends = [slope, intercept, *(slope * int(end) + intercept for end in (stored.min(), stored.max()))]
        if max(map(abs, ends)) < 2**15:  # Whatever wraps around on the way comes back.
            return stored.astype(np.int16) * np.int16(slope) + np.int16(intercept)
    return (stored * slope + intercept).astype(np.float32 if stored.itemsize <= 2 else np.float64)
