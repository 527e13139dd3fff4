"""A stack's slices on demand."""

import threading
from functools import lru_cache
from pathlib import Path

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.io.dicom.files import read_dataset
from locvqa_core.io.dicom.pixels import decode_slice
from locvqa_core.io.dicom.records import SliceSource, Stack
from locvqa_core.io.dicom.stored import StoredFrames
from locvqa_core.io.dicom.tags import text
from locvqa_core.io.failures import reading

KEPT_BYTES = 384 * 2**20


class Decoder:
    """Keeps the last file, since all slices may be frames of one, and the slices that were compressed."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._open, self._opening = lru_cache(maxsize=1)(_open), threading.Lock()
        self._kept: dict[int, np.ndarray] = {}

    def __reduce__(self) -> tuple[type, tuple[Stack]]:
        return Decoder, (self._stack,)

    def __call__(self, z: int) -> np.ndarray:
        if (kept := self._kept.get(z)) is not None:
            return kept
        source = self._stack.slices[z]
        with reading(source.path, "DICOM"):
            with self._opening:
                frames = self._open(source.path)
            _check_unchanged(frames, source, self._stack)
            values = decode_slice(frames, source)
        values.flags.writeable = False
        # The first stay: each question about a longer scan would push out what the next needs first.
        if frames.is_compressed and (len(self._kept) + 1) * values.nbytes <= KEPT_BYTES:
            self._kept[z] = values
        return values


def _open(path: Path) -> StoredFrames:
    return StoredFrames(read_dataset(path), path)


def _check_unchanged(frames: StoredFrames, source: SliceSource, stack: Stack) -> None:
    dataset = frames.dataset
    found = (text(dataset, "SOPInstanceUID"), dataset.Rows, dataset.Columns)
    if found != (source.sop_instance_uid, *stack.shape_zyx[1:]):
        raise InputError("The file has changed since the series was opened. Open it again.")
    if dataset.SamplesPerPixel not in (1, 3):
        raise InputError("The image is neither grey nor RGB. Export it as one of those.")
