"""What can be answered without looking at the image."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from locvqa_core.datasets.labelled import LabelledScan
from locvqa_core.datasets.region_questions import RegionQuestion

CELLS = 64
BLUR_CELLS = 1.5
SLICES_AT_ONCE = 16


class LocationAtlas:
    """Where in the slice each concept lies, as a blurred mean of the training labels."""

    def __init__(self, scans: Iterable[LabelledScan], concepts: int) -> None:
        counts = np.zeros((concepts, CELLS, CELLS))
        for labelled in scans:
            counts += _counts(labelled, concepts) / labelled.labels[0].size
        blurred = ndimage.gaussian_filter(counts, (0, BLUR_CELLS, BLUR_CELLS))
        self.maps = blurred / np.maximum(blurred.max(axis=(1, 2), keepdims=True), 1e-12)

    def score(self, question: RegionQuestion) -> float:
        region = question.region
        pixels = np.argwhere(region.crop.any(axis=0)) + region.offset_zyx[1:]
        rows, columns = _cells(pixels, np.array(region.scan.shape_zyx[1:])).T
        return float(self.maps[question.concept, rows, columns].max())


def question_only(concepts: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each concept's own rate of "yes" among these questions: no reader of the question can do better."""
    _, groups = np.unique(concepts, return_inverse=True)
    return (np.bincount(groups, truth) / np.bincount(groups))[groups]


def _counts(labelled: LabelledScan, concepts: int) -> np.ndarray:
    """Each concept's voxels in each cell. A few slices at a time, since indices take eight bytes a voxel."""
    rows, columns = (_cells(np.arange(size), size) for size in labelled.labels.shape[1:])
    cell_of, counts = rows[:, None] * CELLS + columns, np.zeros((concepts, CELLS**2), int)
    for start in range(0, len(labelled.labels), SLICES_AT_ONCE):
        labels = labelled.labels[start : start + SLICES_AT_ONCE]
        is_labelled = labels != 0
        codes, cells = labels[is_labelled], np.broadcast_to(cell_of, labels.shape)[is_labelled]
        for concept, count in enumerate(counts):
            count += np.bincount(cells[labelled.holds(codes, concept)], minlength=CELLS**2)
    return counts.reshape(concepts, CELLS, CELLS)


def _cells(indices: np.ndarray, size: int | np.ndarray) -> np.ndarray:
    return ((indices + 0.5) / size * CELLS).astype(int)
