"""Labelled scans, and their division by patient."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from locvqa_core.datasets.label_files import IGNORED, LabelFile
from locvqa_core.datasets.labelled import LabelledScan, Piece, paint
from locvqa_core.errors import InputError
from locvqa_core.files import digest, sha256_of
from locvqa_core.imaging.scan import Scan
from locvqa_core.io.failures import FileError, reading
from locvqa_core.io.formats import format_of, read_volume
from locvqa_core.io.scans import read_scan, scan_of
from locvqa_core.transforms.axial import PLANES, AxialView, Plane

if TYPE_CHECKING:
    from locvqa_core.io.dicom.records import Series

Slices = tuple[int, ...] | Literal["drawn"] | None


@dataclass(frozen=True)
class Case:
    """One scan and its labels. `name` and `patient` may identify someone, and stay out of models and logs.

    Attributes:
        name: What the data set's notes call it.
        concepts: The data set's, in their order.
        is_complete: Whatever is not labelled is absent. Otherwise only what is drawn or `absent` is known.
        slices: The only ones that were labelled, in the image file's own order; None for all.
        series: For DICOM, with just the stack that was labelled.
    """

    name: str
    patient: str
    image_path: Path
    label_files: tuple[LabelFile, ...]
    concepts: tuple[str, ...] = ()
    is_complete: bool = False
    absent: tuple[str, ...] = ()
    slices: Slices = None
    has_channels: bool = False
    series: "Series | None" = field(default=None, repr=False)

    @cached_property
    def image_digest(self) -> str:
        if self.series is None:
            return _checksum(self.image_path)
        sources = self.series.stacks[0].slices
        files = [_checksum(path) for path in dict.fromkeys(source.path for source in sources)]
        return digest(files, [source.frame_number for source in sources])

    @cached_property
    def content(self) -> str:
        """The same wherever the files lie and whatever they are called."""
        labels = [(_checksum(file.path), file.meanings) for file in self.label_files]
        return digest(self.image_digest, labels, self.concepts, self.is_complete, self.absent, self.slices)

    def read(self, planes: Sequence[Plane] = PLANES) -> LabelledScan:
        """In the plane that `AxialView.of` chooses among `planes`. Raises FileError."""
        view = AxialView.of(self._read_scan(), planes)
        ignored = np.zeros(view.shape[0], bool)
        with reading(self.image_path, "a labelled image"):
            labels, members = paint(view.shape, len(self.concepts), self._pieces(view, ignored))
            labelled = LabelledScan(view.as_scan(), labels, members, np.zeros(0, bool))
            return replace(labelled, known=self._known(view, labelled) & ~ignored[:, None])

    def _read_scan(self) -> Scan:
        if self.series is not None:
            from locvqa_core.io.dicom.reader import open_stack

            return open_stack(self.series, self.series.stacks[0])
        if not self.has_channels:
            return read_scan(self.image_path)
        volume = read_volume(self.image_path, format_of(self.image_path))
        with reading(self.image_path, "an image"):
            return scan_of(volume if volume.is_colour else replace(volume, array=volume.array[..., :1]))

    def _pieces(self, view: AxialView, ignored: np.ndarray) -> Iterator[Piece]:
        for file in self.label_files:
            for concept, box, mask in file.masks(view):
                if concept == IGNORED:
                    ignored[box[0]] |= mask.any(axis=(1, 2))
                elif concept in self.concepts:
                    yield self.concepts.index(concept), box, mask

    def _known(self, view: AxialView, labelled: LabelledScan) -> np.ndarray:
        drawn = labelled.areas() > 0
        absent = np.isin(self.concepts, self.absent)
        if (both := absent & drawn.any(axis=0)).any():
            raise InputError(f"'{self.concepts[both.argmax()]}' is drawn, yet marked absent. Correct one.")
        if self.slices == "drawn":
            _require_drawn_in_plane(labelled.labels, view.plane)
            return drawn | absent
        return (self._listed_slices(view)[:, None] & (drawn.any(axis=0) | self.is_complete)) | absent

    def _listed_slices(self, view: AxialView) -> np.ndarray:
        count = view.shape[0]
        if not isinstance(self.slices, tuple):
            return np.ones(count, bool)
        if view.axes[0] != 0:
            raise InputError(f'Its listed slices are not {view.plane}, as the model\'s are. Use "drawn".')
        if max(self.slices) >= count:
            raise InputError(f"It has no slice {max(self.slices)}. Count its slices from 0 to {count - 1}.")
        listed = np.isin(np.arange(count), self.slices)
        return listed[::-1] if view.flipped[0] else listed


@dataclass(frozen=True)
class Problem:
    """`cause` holds no identifier, and may be logged. `path` may."""

    path: Path
    cause: str
    leaves_out: bool = True


@dataclass(frozen=True)
class Dataset:
    """Attributes:

    modality: The DICOM code; None where the format does not say.
    problems: What was noticed while listing the files.
    found_names: Of cases that are there, even if they were left out.
    rare_concepts: Segment names that were left out, and must not be logged.
    """

    training: tuple[Case, ...]
    test: tuple[Case, ...]
    concepts: tuple[str, ...]
    name: str = "own-model"
    description: str = ""
    modality: str | None = None
    credit: str | None = None
    licence: str | None = None
    validation: tuple[Case, ...] = ()
    problems: tuple[Problem, ...] = ()
    found_names: tuple[str, ...] = field(default=(), repr=False)
    rare_concepts: tuple[str, ...] = field(default=(), repr=False)

    def split(self, validation_share: float, seed: int) -> "Dataset":
        """Move a share of the training patients, with all their scans, to validation."""
        if leak := next(self.leaks(), None):
            raise FileError(leak.path, leak.cause)
        patients = sorted({case.patient for case in self.training}, key=lambda patient: digest(seed, patient))
        if len(patients) < 2:
            raise InputError(
                "Training needs at least two patients: one to learn from and one to calibrate on. "
                "If several patients were taken for one, state each case's `patient` in locvqa.json."
            )
        count = int(np.clip(round(len(patients) * validation_share), 1, len(patients) - 1))
        held_out = set(patients[:count])
        return replace(
            self,
            training=tuple(case for case in self.training if case.patient not in held_out),
            validation=tuple(case for case in self.training if case.patient in held_out),
        )

    def leaks(self) -> Iterator[Problem]:
        training_patients = {case.patient for case in self.training}
        for case in self.test:
            if case.patient in training_patients:
                cause = "Its patient is in both training and test. Move the scan, or state its true patient."
                yield Problem(case.image_path, cause)
        first_with: dict[str, Case] = {}
        for case in self.training + self.test:
            if case.image_digest and first_with.setdefault(case.image_digest, case).patient != case.patient:
                yield Problem(
                    case.image_path, "The image is a copy of another patient's. Remove one of them."
                )


def _checksum(path: Path) -> str:
    """Empty for a file that cannot be opened, which `read` reports."""
    try:
        return sha256_of(path) if path.is_file() else ""  # a pipe or a device would never end
    except OSError:
        return ""


def _require_drawn_in_plane(labels: np.ndarray, plane: Plane) -> None:
    """Seen from the side, a few drawn slices are thin lines, which would teach that the rest is absent."""
    used = [np.count_nonzero(labels.any(axis=others)) for others in [(1, 2), (0, 2), (0, 1)]]
    if 3 * min(used[1:]) < used[0]:
        raise InputError(f"Its slices seem drawn in another plane than the {plane} one. Label it in full.")
