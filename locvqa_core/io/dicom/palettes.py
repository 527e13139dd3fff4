"""The colours of PALETTE COLOR images."""

from collections.abc import Iterator
from itertools import accumulate, islice

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from locvqa_core.errors import InputError

MAX_ENTRIES = 2**17  # twice what DICOM allows
_COLOURS = ("Red", "Green", "Blue")
_DISCRETE, _INDIRECT = 0, 2


def from_palette(stored: np.ndarray, dataset: Dataset) -> np.ndarray:
    """[y, x] indices -> [y, x, 3] as 8-bit RGB."""
    entries, first, depth = dataset.RedPaletteColorLookupTableDescriptor
    tables = [dataset.get(f"{colour}PaletteColorLookupTableData") or b"" for colour in _COLOURS]
    if len(tables[0]) == (entries or 2**16):  # pydicom would cut the indices to 8 bits too.
        palette = np.stack([np.frombuffer(table, np.uint8) for table in tables], axis=1)
        return palette.take(stored.astype(np.int32) - first, axis=0, mode="clip")
    order = "<" if dataset.original_encoding[1] else ">"
    for colour in (*_COLOURS, "Alpha"):
        if segments := dataset.get(f"Segmented{colour}PaletteColorLookupTableData"):
            _check_size(np.frombuffer(segments, f"{order}u{depth // 8}"), order)
    colours = apply_color_lut(stored, dataset)[..., :3]
    if colours.dtype == np.uint8 or depth == 8:
        return colours.astype(np.uint8)
    if order == ">" and tables[0]:
        colours = colours.byteswap()  # pydicom reads these tables as little-endian.
    return (colours >> 8).astype(np.uint8)


def _check_size(words: np.ndarray, order: str) -> None:
    """pydicom expands a segmented table without limit, and a few kB can describe gigabytes."""
    if any(total > MAX_ENTRIES for total in accumulate(_segment_lengths(words, order))):
        raise InputError(f"Its palette has more than {MAX_ENTRIES:,} colours. Export it again, as RGB.")


def _segment_lengths(words: np.ndarray, order: str, may_copy: bool = True) -> Iterator[int]:
    """PS3.3 C.7.9.2. An empty segment counts as one entry, since it too takes time."""
    at = 0
    while at + 1 < len(words):
        kind, length = words[at : at + 2].tolist()
        at += 2
        if kind != _INDIRECT:
            yield max(length, 1)
            at += length if kind == _DISCRETE else 1
            continue
        if not may_copy:
            raise InputError("Its palette copies a copy, which DICOM forbids. Export it again, as RGB.")
        offset = words[at : at + 4 // words.itemsize]
        low, high = offset.view(f"{order}u2").tolist()
        yield from islice(_segment_lengths(words[high << 16 | low :], order, False), length or None)
        at += len(offset)
