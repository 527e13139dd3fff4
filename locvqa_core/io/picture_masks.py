"""The labels of a mask that was saved as a picture."""

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.io.volume import Volume

MAX_LABELS = 64
_SOFT_EDGE_PIXELS = 7


def picture_labels(mask: Volume) -> np.ndarray:
    """[z, y, x] labels: grey levels or 0xRRGGBB, with anti-aliased or JPEG edges cut at half brightness."""
    from scipy import ndimage

    labels = mask.array @ np.array([1 << 16, 1 << 8, 1], np.int32) if mask.is_colour else mask.array[..., 0]
    brightness = mask.array.max(axis=3)
    brightest = float(brightness.max())
    inside = brightness > brightest / 2
    is_jpeg = mask.picture_format in ("JPEG", "MPO")
    blur = 0.25 * brightest if is_jpeg else 0
    between = (brightness > blur) & (brightness < brightest - blur)
    if brightest >= 128 and (is_jpeg or len(np.unique(brightness[between])) > 2):
        near = (1, _SOFT_EDGE_PIXELS, _SOFT_EDGE_PIXELS)
        edge = ndimage.maximum_filter(inside, near) & ~ndimage.minimum_filter(inside, near)
        core = mask.array[inside & ~edge]
        has_one_colour = not core.size or np.ptp(core, axis=0).max() <= 2 * blur
        # A blurred edge has no plateaus, as small labels side by side do.
        is_sloping = ndimage.morphological_gradient(brightness, (1, 3, 3)) > 0
        if has_one_colour and (edge & is_sloping)[between].all():
            return inside.view(np.uint8)
    if is_jpeg and brightest:
        raise InputError(
            "The JPEG is not a black and white mask, and JPEG blurs labels. Save the mask as PNG."
        )
    if len(np.unique(labels)) > MAX_LABELS:
        raise InputError(f"The picture has over {MAX_LABELS} shades. Check that it is a mask and not a scan.")
    return labels
