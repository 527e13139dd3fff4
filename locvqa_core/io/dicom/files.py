"""Recognising and opening one DICOM file, whatever its name."""

import os
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset, dcmread, filereader, uid
from pydicom.dataelem import RawDataElement

from locvqa_core.errors import InputError
from locvqa_core.io.failures import MOST_EXPANSION

MAX_INFLATED_BYTES = 2**30
_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_UNDEFINED_LENGTH = 0xFFFFFFFF
_ITEM = b"\xfe\xff\x00\xe0"


def is_dicom(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(132)
    if start[128:] == b"DICM":
        return True
    # With no preamble, the file begins with one of the first tags of group 2 or 8, in either byte order.
    if len(start) < 8:
        return False
    tags = (struct.unpack_from(f"{order}HH", start) for order in "<>")
    return any(group in (2, 8) and element <= 0x20 for group, element in tags)


def read_dataset(file: Path | BinaryIO, stop_before_pixels: bool = False) -> Dataset:
    if isinstance(file, Path):
        with file.open("rb") as stream:
            return read_dataset(stream, stop_before_pixels)
    if os.fstat(file.fileno()).st_size * MOST_EXPANSION > MAX_INFLATED_BYTES:
        _check_inflated_size(file)
        file.seek(0)
    try:
        dataset = dcmread(file, force=True, stop_before_pixels=stop_before_pixels)
    except MemoryError as error:
        if stop_before_pixels:  # pydicom makes room for whatever length an element claims.
            raise EOFError from error
        raise
    if not dataset.file_meta.get("TransferSyntaxUID"):
        is_implicit, is_little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if is_little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if is_implicit else explicit
    return dataset


def _check_inflated_size(stream: BinaryIO) -> None:
    """pydicom inflates the whole of a deflated file, even for its header."""
    filereader.read_preamble(stream, force=True)
    meta = filereader.read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
        return
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while not inflater.eof and (chunk := stream.read(2**12)):
        if (size := size + len(inflater.decompress(chunk))) > MAX_INFLATED_BYTES:
            raise InputError(
                f"The deflated file is too large: the limit is {MAX_INFLATED_BYTES >> 30} GB when unpacked. "
                "Export it in another compression, or none."
            )


def pixel_bytes(dataset: Dataset) -> bytes:
    return next(dataset[keyword].value for keyword in _PIXEL_KEYWORDS if keyword in dataset)


def has_whole_pixel_data(stream: BinaryIO, header: Dataset) -> bool | None:
    """Whether the pixel data that follows a header just read is all there; None if there is none."""
    if header.file_meta.TransferSyntaxUID == uid.DeflatedExplicitVRLittleEndian:
        return True if "Rows" in header else None  # Inflating a truncated file has already failed.
    start, size = stream.tell(), os.fstat(stream.fileno()).st_size
    element = stream.read(12)
    if len(element) < 8:
        return None
    length_at = 8 if element[4:6] in (b"OB", b"OW", b"OF", b"OD", b"UN") else 4
    length = int.from_bytes(
        element[length_at : length_at + 4], "little" if header.original_encoding[1] else "big"
    )
    end = start + length_at + 4
    if length != _UNDEFINED_LENGTH:
        return end + length <= size
    stream.seek(end)
    while (item := stream.read(8))[:4] == _ITEM:
        stream.seek(int.from_bytes(item[4:], "little"), os.SEEK_CUR)
    return len(item) == 8


def ends_within_an_element(header: Dataset) -> bool:
    """pydicom returns as much of the last value as there is, without complaint."""
    last = header.get_item(max(header.keys()), keep_deferred=True)
    return isinstance(last, RawDataElement) and len(last.value or b"") < last.length < _UNDEFINED_LENGTH
