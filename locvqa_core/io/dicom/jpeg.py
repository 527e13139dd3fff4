"""Checking a JPEG frame before GDCM sees it.

GDCM ends the whole process on some damaged headers, and invents the rest of a frame that stops early.
"""

import struct

from pydicom import Dataset

_START_OF_FRAME, _HUFFMAN_TABLES, _START_OF_SCAN, _JFIF = (0xC0, 0xC1, 0xC2, 0xC3), 0xC4, 0xDA, 0xE0
_OTHER_SEGMENTS = (0xDB, 0xDD, 0xFE, *range(0xE0, 0xF0))


def is_sound_jpeg(frame: bytes, dataset: Dataset) -> bool:
    """Whether the marker segments are well formed, describe the data set's image, and lead to an end."""
    at, has_frame = 2, False
    while frame.startswith(b"\xff\xd8") and frame[at : at + 1] == b"\xff" and at + 4 < len(frame):
        marker, length = struct.unpack_from(">BH", frame, at + 1)
        if marker == 0xFF:  # A fill byte.
            at += 1
            continue
        body = frame[at + 4 : at + 2 + length]
        if marker == _START_OF_SCAN:
            return has_frame and frame.rfind(b"\xff\xd9") > at
        if marker in _START_OF_FRAME:
            has_frame = _describes(body, dataset)
        elif marker == _HUFFMAN_TABLES:
            if not _are_tables(body):
                return False
        elif marker not in _OTHER_SEGMENTS or (
            marker == _JFIF and body[:5] == b"JFIF\0" and body[5:6] != b"\1"
        ):
            return False
        at += 2 + length
    return False


def _describes(body: bytes, dataset: Dataset) -> bool:
    if len(body) != 6 + 3 * dataset.SamplesPerPixel:
        return False
    precision, *size = struct.unpack_from(">BHHB", body)
    return 2 <= precision <= 16 and size == [dataset.Rows, dataset.Columns, dataset.SamplesPerPixel]


def _are_tables(body: bytes) -> bool:
    at = 0
    while at < len(body) and not body[at] & 0b1110_1100:
        at += 17 + sum(body[at + 1 : at + 17])
    return at == len(body)
