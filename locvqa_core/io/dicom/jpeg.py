"""Checking a compressed frame's own header before a decoder sees it.

Decoders allocate whatever it claims, and pydicom compares only the number of pixels. GDCM ends the whole
process on some damaged headers, and invents the rest of a frame that stops early.
"""

import struct
from collections.abc import Iterator

from pydicom import Dataset

_START_OF_FRAME, _HUFFMAN_TABLES, _START_OF_SCAN, _JFIF = (0xC0, 0xC1, 0xC2, 0xC3), 0xC4, 0xDA, 0xE0
_START_OF_LS_FRAME = 0xF7
_OTHER_SEGMENTS = (0xDB, 0xDD, 0xFE, *range(0xE0, 0xF0))
_START_OF_JPEG_2000 = b"\xff\x4f\xff\x51"


def is_whole_jpeg(frame: bytes, dataset: Dataset) -> bool:
    """Whether a JPEG or JPEG-LS frame describes the data set's image, and has an end."""
    described = []
    for marker, body, at in _segments(frame):
        if marker in (*_START_OF_FRAME, _START_OF_LS_FRAME):
            described.append(_describes(body, dataset))
        elif marker == _START_OF_SCAN:
            return described == [True] and frame.rfind(b"\xff\xd9") > at
    return False


def is_safe_for_gdcm(frame: bytes) -> bool:
    """Whether each marker segment of a whole JPEG frame is well formed."""
    for marker, body, _ in _segments(frame):
        if marker == _HUFFMAN_TABLES:
            if not _are_tables(body):
                return False
        elif marker not in (*_START_OF_FRAME, _START_OF_SCAN, *_OTHER_SEGMENTS) or (
            marker == _JFIF and body[:5] == b"JFIF\0" and body[5:6] != b"\1"
        ):
            return False
    return True


def jpeg_2000_codestream(frame: bytes, dataset: Dataset) -> bytes | None:
    """None unless it describes the data set's image. JP2 boxes go, as an empty one makes pydicom hang."""
    stream = frame[frame.find(_START_OF_JPEG_2000) :]
    if len(stream) < 45:
        return None
    right, bottom, left, top, samples = struct.unpack_from(">4L16xH", stream, 8)
    is_described = (bottom - top, right - left, samples) == _size(dataset)
    return stream if is_described else None


def _segments(frame: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Each marker up to the first scan, with its body and place."""
    at = 2
    while frame.startswith(b"\xff\xd8") and frame[at : at + 1] == b"\xff" and at + 4 < len(frame):
        marker, length = struct.unpack_from(">BH", frame, at + 1)
        if marker == 0xFF:  # A fill byte.
            at += 1
            continue
        yield marker, frame[at + 4 : at + 2 + length], at
        if marker == _START_OF_SCAN:
            return
        at += 2 + length


def _describes(body: bytes, dataset: Dataset) -> bool:
    if len(body) != 6 + 3 * dataset.SamplesPerPixel:
        return False
    precision, *size = struct.unpack_from(">BHHB", body)
    return 2 <= precision <= 16 and tuple(size) == _size(dataset)


def _size(dataset: Dataset) -> tuple[int, int, int]:
    return dataset.Rows, dataset.Columns, dataset.SamplesPerPixel


def _are_tables(body: bytes) -> bool:
    at = 0
    while at < len(body) and not body[at] & 0b1110_1100:
        at += 17 + sum(body[at + 1 : at + 17])
    return at == len(body)
