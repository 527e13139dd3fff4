"""A scan with labels that may overlap, and may be known for only some slices and concepts."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import Scan

MAX_CODES = 2**15 - 1
Piece = tuple[int, tuple[slice, ...], np.ndarray]  # a concept, a box and the mask within it


@dataclass(frozen=True, eq=False)
class LabelledScan:
    """Indexed [slice, row, column], as `AxialView` orders a scan. Concepts count from 0.

    Attributes:
        labels: On the scan's grid: 0, a concept's number plus one, or a higher code where concepts overlap.
        members: bool [codes, concepts], what each code in `labels` stands for.
        known: bool [slices, concepts], true where an unlabelled pixel really means "not this concept".
    """

    scan: Scan
    labels: np.ndarray
    members: np.ndarray
    known: np.ndarray

    @classmethod
    def complete(cls, scan: Scan, labels: np.ndarray, concepts: int) -> "LabelledScan":
        """From a plain label map that leaves nothing out."""
        return cls(scan, labels, _single_members(concepts), np.ones((len(labels), concepts), bool))

    def mask(self, z: int | slice, concept: int) -> np.ndarray:
        """bool [row, column] for one slice, or [slice, row, column] for several."""
        return self.holds(self.labels[z], concept)

    def holds(self, codes: np.ndarray, concept: int) -> np.ndarray:
        own = self.members[:, concept]
        return codes == concept + 1 if own.sum() == 1 else own[codes]

    def areas(self) -> np.ndarray:
        """[slices, concepts], in pixels."""
        counts = np.stack([np.bincount(codes.ravel(), minlength=len(self.members)) for codes in self.labels])
        return counts @ self.members

    def thinned(self, step: int) -> "LabelledScan":
        """Every `step`th slice, through the one with the most kinds of label."""
        if step == 1:
            return self
        areas = self.areas() * self.known
        first = int((areas / np.maximum(areas.max(axis=0), 1)).sum(axis=1).argmax()) % step
        affine = self.scan.affine
        if affine is not None:
            affine = affine @ np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, step, first], [0, 0, 0, 1]])
        kept = slice(first, None, step)
        scan = self.scan.with_voxels(self.scan.array[kept], affine)
        return LabelledScan(scan, self.labels[kept], self.members, self.known[kept])


def paint(shape: tuple[int, ...], concepts: int, pieces: Iterable[Piece]) -> tuple[np.ndarray, np.ndarray]:
    """`labels` and `members` for any masks. One map of codes can be resampled and warped as a whole."""
    labels = np.zeros(shape, np.min_scalar_type(concepts))
    sets = [frozenset[int](), *(frozenset([concept]) for concept in range(concepts))]
    codes = {members: code for code, members in enumerate(sets)}
    for concept, box, mask in pieces:
        beneath = labels[box][mask]
        becomes = np.zeros(len(sets), np.uint16)
        for code in np.flatnonzero(np.bincount(beneath)).tolist():
            joined = sets[code] | {concept}
            if joined not in codes:
                codes[joined] = len(sets)
                sets.append(joined)
            becomes[code] = codes[joined]
        if len(sets) > MAX_CODES:
            raise InputError(f"The labels overlap in more than {MAX_CODES:,} ways. Use fewer of them.")
        labels = labels.astype(np.min_scalar_type(len(sets) - 1), copy=False)
        labels[box][mask] = becomes[beneath]
    members = np.zeros((len(sets), concepts), bool)
    for code, each in enumerate(sets):
        members[code, list(each)] = True
    return labels, members


def _single_members(concepts: int) -> np.ndarray:
    return np.eye(concepts + 1, concepts, -1, dtype=bool)
