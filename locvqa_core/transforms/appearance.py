"""What is measured once for a whole scan, on a few of its slices: its range of values, and its extent."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from locvqa_core.imaging.scan import Scan
from locvqa_core.transforms.axial import AxialView

SAMPLED_SLICES = 7
SAMPLED_SIDE = 256
AIR_HU = -1000.0
FAT_HU = (-120, -30)
LEAST_FAT_SHARE = 0.01
DARK = 0.08  # of the range
LEAST_LIT_SHARE = 0.03  # of a row or column, so that lettering does not count as content


@dataclass(frozen=True)
class Appearance:
    """Attributes:

    low, high: The values to show as black and white. They follow any scale or offset of the scan's values.
    content_pixels: The rows and columns that the body, or a photograph's lit part, spans.
    hounsfield_share: The share of the sampled slices that may be CT.
    """

    low: float
    high: float
    content_pixels: tuple[int, int]
    hounsfield_share: float


_MEASURED: WeakKeyDictionary[Scan, dict[int, Appearance]] = WeakKeyDictionary()


def appearance_of(view: AxialView) -> Appearance:
    by_axis = _MEASURED.setdefault(view.scan, {})
    if view.axes[0] not in by_axis:
        by_axis[view.axes[0]] = _measure(view)
    return by_axis[view.axes[0]]


def may_be_hounsfield(values: np.ndarray) -> bool:
    """Every CT of a body holds some fat. MR, PET, X-ray and masks have no such negative values."""
    body = values > FAT_HU[0]
    return bool(np.count_nonzero(body & (values < FAT_HU[1])) > LEAST_FAT_SHARE * np.count_nonzero(body))


def _measure(view: AxialView) -> Appearance:
    indices = np.unique(((np.arange(SAMPLED_SLICES) + 0.5) / SAMPLED_SLICES * view.shape[0]).astype(int))
    step = max(1, min(view.shape[1:]) // SAMPLED_SIDE)
    sample = np.stack([view.slice(index)[::step, ::step] for index in indices.tolist()]).astype(np.float32)
    if view.scan.is_colour:
        low, high = 0.0, 255.0 if sample.max() <= 255 else float(sample.max())
        sample = sample.max(axis=3)
    else:
        low, high = _range(-sample if view.scan.inverted else sample)
        low, high = (-low, -high) if view.scan.inverted else (low, high)
    hounsfield_share = float(np.mean([may_be_hounsfield(each) for each in sample]))
    black = max(low, AIR_HU) if hounsfield_share and high > AIR_HU else low  # CT is padded below air
    lit = (sample - black) / (high - black) > DARK
    spans = [np.flatnonzero((lit.mean(axis=across) > LEAST_LIT_SHARE).any(axis=0)) for across in (2, 1)]
    rows, columns = (
        int(np.ptp(span) + 1) * step if span.size else size
        for span, size in zip(spans, view.shape[1:], strict=True)
    )
    return Appearance(low, high, (rows, columns), hounsfield_share)


def _range(values: np.ndarray) -> tuple[float, float]:
    """White is taken from the brighter voxels alone, so that the amount of background does not move it."""
    low = float(np.percentile(values, 0.5))
    bright = values[values > values.mean()]
    high = float(np.percentile(bright, 99)) if bright.size else low
    return low, high if high > low else low + 1
