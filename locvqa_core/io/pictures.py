"""PNG, JPEG, TIFF and BMP, through Pillow. DPI describes a print, so it is never a spacing."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageOps, ImageSequence
from PIL.TiffImagePlugin import TiffImageFile

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import MAX_SLICE_PIXELS, check_size, gather
from locvqa_core.io.failures import native_messages, reading
from locvqa_core.io.volume import Volume

_GREY_MODES = ("1", "L", "I", "F", "I;16", "I;16L", "I;16B")
_SUBFILE_TYPE, _PHOTOMETRIC, _SAMPLE_FORMAT = 254, 262, 339  # TIFF tags
_PAGES_DIFFER = "The TIFF's pages differ in size or colour. Save the page to ask about on its own."


def read_picture(path: Path, is_mask: bool = False) -> Volume:
    """As a viewer shows it on black. A mask keeps its palette indices, which are its labels."""
    # Given a path, Pillow maps a TIFF into memory, and scrambles one that has an orientation tag.
    with reading(path, "a picture"), native_messages(), path.open("rb") as stream:
        _open(stream).verify()  # Decoding alone does not compare a PNG's checksums.
        picture = _open(stream)
        numbers = _page_numbers(picture)
        array = gather(_pages(picture, numbers, is_mask), len(numbers))
        if array.shape[3] == 3 and all((page == page[..., :1]).all() for page in array):
            array = array[..., :1]
        return Volume(array, None, is_colour=array.shape[3] == 3, picture_format=picture.format)


def _open(stream: BinaryIO) -> Image.Image:
    try:
        return Image.open(stream, formats=("PNG", "JPEG", "TIFF", "BMP"))
    except Image.DecompressionBombError as error:
        raise InputError(
            f"The image is too large: the limit is {MAX_SLICE_PIXELS:,} pixels. Crop or downsample it."
        ) from error


def _page_numbers(picture: Image.Image) -> list[int]:
    """From the headers alone, without a TIFF's thumbnails."""
    numbers: list[int] = []
    for number, page in enumerate(ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]):
        if not (numbers and _tag(page, _SUBFILE_TYPE, 0) & 1):
            check_size((number + 1, page.height, page.width), 4)
            numbers.append(number)
    # Pillow takes a list of pages that breaks off for a complete one.
    if isinstance(picture, TiffImageFile) and picture.tag_v2.next:
        raise EOFError
    return numbers


def _pages(picture: Image.Image, numbers: list[int], is_mask: bool) -> Iterator[np.ndarray]:
    shapes = set()
    for number in numbers:
        picture.seek(number)
        pixels = _as_tagged(_pixels(ImageOps.exif_transpose(picture), is_mask), picture, is_mask)
        shapes.add(pixels.shape)
        if len(shapes) > 1:
            raise InputError(_PAGES_DIFFER)
        yield pixels[None]


def _pixels(page: Image.Image, is_mask: bool) -> np.ndarray:
    if page.mode in _GREY_MODES or (is_mask and page.mode == "P" and _has_blank_first_colour(page)):
        grey = np.asarray(page.convert("L") if page.mode == "1" else page)
        return grey.astype(grey.dtype.newbyteorder("="), copy=False)[..., None]
    if not page.has_transparency_data:
        return np.asarray(page.convert("RGB"))
    rgba = page.convert("RGBA")
    shown = np.asarray(Image.alpha_composite(Image.new("RGBA", rgba.size, "black"), rgba))[..., :3]
    alpha = np.asarray(rgba)[..., 3:]
    # A mask painted on a transparent layer may be black, and has soft edges.
    if is_mask and alpha.min() == 0:
        painted = alpha > alpha.max() // 2
        colours = np.asarray(rgba)[..., :3] * painted
        return colours if colours.any() else painted.astype(np.uint8)
    return shown


def _as_tagged(pixels: np.ndarray, page: Image.Image, is_mask: bool) -> np.ndarray:
    """Pillow ignores a TIFF's sign at 8 and 32 bits, and "white is zero" at 16."""
    if not isinstance(page, TiffImageFile):
        return pixels
    is_signed = _tag(page, _SAMPLE_FORMAT, (1,))[0] == 2
    if page.mode == "L" and is_signed:
        return pixels.view(np.int8)
    if page.mode == "I" and not is_signed:
        return pixels.view(np.uint32)
    is_negative = page.mode == "I;16" and _tag(page, _PHOTOMETRIC, 1) == 0
    return ~pixels if is_negative and not is_mask else pixels


def _tag(page: Image.Image, number: int, default: Any) -> Any:
    return getattr(page, "tag_v2", {}).get(number, default)


def _has_blank_first_colour(page: Image.Image) -> bool:
    """Optimisers reorder a palette, after which index 0 is no longer the background."""
    swatch = page.crop((0, 0, 1, 1))
    swatch.putpixel((0, 0), 0)
    red, green, blue, alpha = np.asarray(swatch.convert("RGBA"))[0, 0]
    return not (alpha and (red or green or blue))
