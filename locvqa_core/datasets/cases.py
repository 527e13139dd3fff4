"""Labelled scans, and their division by patient."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.files import digest, sha256_of
from locvqa_core.imaging.scan import Scan
from locvqa_core.transforms.axial import AxialView


@dataclass(frozen=True, eq=False)
class LabelledScan:
    """A scan in axial order. `labels` is uint8 on its grid: 0, or a concept's position plus one."""

    scan: Scan
    labels: np.ndarray

    def thinned(self, step: int) -> "LabelledScan":
        """Every `step`th slice."""
        assert self.scan.affine is not None
        affine = self.scan.affine @ np.diag([1, 1, step, 1])
        scan = Scan.from_array(self.scan.array[::step], affine, modality=self.scan.modality)
        return LabelledScan(scan, self.labels[::step])


@dataclass(frozen=True)
class Case:
    """`label_values` are the label file's numbers for the data set's concepts, in their order."""

    patient: str
    image_path: Path
    label_path: Path
    label_values: tuple[int, ...]

    @cached_property
    def image_digest(self) -> str:
        return sha256_of(self.image_path)

    @cached_property
    def content(self) -> str:
        """The same wherever the files lie and whatever they are called."""
        return digest(self.image_digest, sha256_of(self.label_path), self.label_values)

    def read(self) -> LabelledScan:
        from locvqa_core.io.scans import read_scan  # a run from cached features needs no reader

        scan, label_scan = read_scan(self.image_path), read_scan(self.label_path)
        if scan.affine is None or scan.is_colour:
            raise InputError(
                f"{self.image_path} is not a grey volume with patient orientation. Export it again."
            )
        scan, label_scan = _in_axial_order(scan), _in_axial_order(label_scan)
        if not scan.has_grid_of(label_scan):
            raise InputError(
                f"{self.label_path} is not on its image's grid. Resample it onto {self.image_path}."
            )
        return LabelledScan(scan, self._renumber(label_scan.array))

    def _renumber(self, stored: np.ndarray) -> np.ndarray:
        labels = np.zeros(stored.shape, np.uint8)
        for number, value in enumerate(self.label_values, 1):
            labels[stored == value] = number
        unnamed = stored[(labels == 0) & (stored != 0)]
        if unnamed.size:
            raise InputError(f"{self.label_path} holds the label {unnamed[0]:g}. Name it in dataset.json.")
        return labels


@dataclass(frozen=True)
class Dataset:
    name: str
    description: str
    modality: str
    concepts: tuple[str, ...]
    credit: str | None
    licence: str | None
    training: tuple[Case, ...]
    test: tuple[Case, ...]
    validation: tuple[Case, ...] = ()

    def split(self, validation_share: float, seed: int) -> "Dataset":
        """Move a share of the training patients, with all their scans, to validation."""
        self._refuse_leaks()
        patients = sorted({case.patient for case in self.training}, key=lambda patient: digest(seed, patient))
        if len(patients) < 2:
            raise InputError(
                "Training needs at least two patients: one to learn from and one to calibrate on."
            )
        held_out = patients[: int(np.clip(round(len(patients) * validation_share), 1, len(patients) - 1))]
        return replace(
            self,
            training=tuple(case for case in self.training if case.patient not in held_out),
            validation=tuple(case for case in self.training if case.patient in held_out),
        )

    def _refuse_leaks(self) -> None:
        if shared := {case.patient for case in self.training} & {case.patient for case in self.test}:
            raise InputError(f"The patient '{min(shared)}' is in both training and test. Remove one entry.")
        first_with: dict[str, Case] = {}
        for case in self.training + self.test:
            first = first_with.setdefault(case.image_digest, case)
            if first.patient != case.patient:
                raise InputError(f"{case.image_path} is a copy of {first.image_path}. Remove one entry.")


def _in_axial_order(scan: Scan) -> Scan:
    if scan.affine is None:
        return scan
    view = AxialView.of(scan)
    origin_xyz = view.offset_in_scan((0, 0, 0))[::-1]
    steps = scan.affine[:, [2 - axis for axis in view.axes]] * np.where(view.flipped, -1, 1)
    affine = np.column_stack([steps[:, ::-1], scan.affine @ (*origin_xyz, 1)])
    return Scan.from_array(view.turn(scan.array), affine, modality=scan.modality)
