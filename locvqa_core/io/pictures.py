"""PNG, JPEG, TIFF and BMP, through Pillow. DPI describes a print, so it is never a spacing."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import MAX_SLICE_PIXELS, check_size
from locvqa_core.io.failures import native_messages, reading
from locvqa_core.io.volume import Volume

_GREY_MODES = ("1", "L", "I", "F", "I;16", "I;16L", "I;16B")
_REDUCED_RESOLUTION_TAG = 254
_SOFT_EDGE_PIXELS = 7
_MAX_PICTURE_LABELS = 64


def read_picture(path: Path, is_mask: bool = False) -> Volume:
    """As a viewer shows it on black. A mask keeps its palette indices, which are its labels."""
    # Given a path, Pillow maps a TIFF into memory, and scrambles one that has an orientation tag.
    with reading(path, "a picture"), native_messages(), path.open("rb") as stream, _open(stream) as picture:
        pages: list[np.ndarray] = []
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
        return Volume(array, None, is_colour=array.shape[3] == 3, picture_format=picture.format)


def _open(stream: BinaryIO) -> Image.Image:
    try:
        return Image.open(stream, formats=("PNG", "JPEG", "TIFF", "BMP"))
    except Image.DecompressionBombError as error:
        raise InputError(
            f"The image is too large: the limit is {MAX_SLICE_PIXELS:,} pixels. Crop or downsample it."
        ) from error


def _pixels(page: Image.Image, is_mask: bool) -> np.ndarray:
    if page.mode in _GREY_MODES or (is_mask and page.mode == "P" and _has_blank_first_colour(page)):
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


def _has_blank_first_colour(page: Image.Image) -> bool:
    """Optimisers reorder a palette, after which index 0 is no longer the background."""
    swatch = page.crop((0, 0, 1, 1))
    swatch.putpixel((0, 0), 0)
    red, green, blue, alpha = np.asarray(swatch.convert("RGBA"))[0, 0]
    return not (alpha and (red or green or blue))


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
    if len(np.unique(labels)) > _MAX_PICTURE_LABELS:
        raise InputError(
            f"The picture has over {_MAX_PICTURE_LABELS} shades. Check that it is a mask and not a scan."
        )
    return labels
