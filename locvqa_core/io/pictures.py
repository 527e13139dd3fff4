"""PNG, JPEG, TIFF and BMP, through Pillow. DPI describes a print, so it is never a spacing."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import MAX_SLICE_PIXELS, check_size
from locvqa_core.io.failures import native_messages, reading
from locvqa_core.io.volume import Volume

_GREY_MODES = ("1", "L", "I", "F", "I;16", "I;16L", "I;16B")
_REDUCED_RESOLUTION_TAG = 254


def read_picture(path: Path, is_mask: bool = False) -> Volume:
    """As a viewer shows it on black. A mask keeps its palette indices, which are its labels."""
    with reading(path, "a picture"), native_messages(), _open(path) as picture:
        pages = []
        for page in ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]:
            if pages and getattr(page, "tag_v2", {}).get(_REDUCED_RESOLUTION_TAG, 0) & 1:
                continue
            check_size((len(pages) + 1, page.height, page.width))
            pages.append(_pixels(ImageOps.exif_transpose(page), is_mask))
        if len({page.shape for page in pages}) > 1:
            raise InputError(
                "The TIFF's pages differ in size or colour. Save the page to ask about on its own."
            )
        array = np.stack(pages)
        if (array == array[..., :1]).all(where=np.isfinite(array)):
            array = array[..., :1]
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        return Volume(array, None, is_colour=array.shape[3] == 3, fields={"format": picture.format or ""})


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=("PNG", "JPEG", "TIFF", "BMP"))
    except Image.DecompressionBombError as error:
        raise InputError(
            f"The image is too large: the limit is {MAX_SLICE_PIXELS:,} pixels. Crop or downsample it."
        ) from error


def _pixels(page: Image.Image, is_mask: bool) -> np.ndarray:
    if page.mode in _GREY_MODES or (is_mask and page.mode == "P"):
        return np.asarray(page.convert("L") if page.mode == "1" else page)[..., None]
    rgba = page.convert("RGBA")
    shown = np.asarray(Image.alpha_composite(Image.new("RGBA", rgba.size, "black"), rgba))[..., :3]
    alpha = np.asarray(rgba)[..., 3:]
    # A mask painted on a transparent layer may be black, and has soft edges.
    if is_mask and alpha.min() == 0:
        painted = alpha > alpha.max() // 2
        colours = np.asarray(rgba)[..., :3] * painted
        return colours if colours.any() else painted.astype(np.uint8)
    return shown
