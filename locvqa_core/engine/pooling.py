"""Applying a region to the glimpses, after the model has looked at the whole of each slice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from locvqa_core.engine.slices import EncodedSlice, Patch, Progress, SliceEncoder
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Index3
from locvqa_core.questions.vocabulary import without_side
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.preprocessing import Canvas

EDGE_MM = 3.0


@dataclass(frozen=True)
class Pooled:
    """One concept's glimpse inside a region. `peak` can only rise as the region grows."""

    peak: float
    share: float
    peak_index: Index3


class Evidence:
    """What a model sees in one region. Slices outside its domain add nothing."""

    def __init__(
        self, encoder: SliceEncoder, view: AxialView, region: Region, progress: Progress | None
    ) -> None:
        self.card = encoder.card
        self.region = region
        self.canvas = Canvas.of(view, self.card.preprocessing)
        crop, (first, row, column) = view.place(region)
        counts = {first + i: int(np.count_nonzero(mask)) for i, mask in enumerate(crop)}
        self.voxel_count = sum(counts.values())
        self.masks = {i: Patch(row, column, crop[i - first]) for i, count in counts.items() if count}
        self.encoded = encoder.encode(self.canvas, self.masks, progress)
        domain = self.card.domain
        limit = domain.max_picture_distance if view.scan.is_picture else domain.max_distance
        self.slices: dict[int, EncodedSlice] = {i: s for i, s in self.encoded.items() if s.distance <= limit}
        self.foreign_share = (
            sum(count for i, count in counts.items() if i not in self.slices) / self.voxel_count
        )
        self._pooled: dict[str, Pooled] = {}

    def pool(self, concept: str) -> Pooled:
        if concept not in self._pooled:
            peak, total, peak_index = 0.0, 0.0, None
            for index, patch in self._inside(concept):
                total += float(patch.values.sum())
                row, column = divmod(int(patch.values.argmax()), patch.values.shape[1])
                if patch.values[row, column] > peak:
                    peak, peak_index = (
                        float(patch.values[row, column]),
                        (index, patch.row + row, patch.column + column),
                    )
            self._pooled[concept] = Pooled(peak, total / self.voxel_count, peak_index or self._some_voxel)
        return self._pooled[concept]

    def share(self, concepts: Sequence[str]) -> float:
        return min(1.0, sum(self.pool(concept).share for concept in dict.fromkeys(concepts)))

    def sharpness(self, concepts: Sequence[str]) -> float:
        """1 where the glimpses are 0 or 1 throughout the region, 0 where they are a half."""
        patches = (patch.values for concept in concepts for _, patch in self._inside(concept))
        return max(0.0, 1 - 4 * sum(float((p * (1 - p)).sum()) for p in patches) / self.voxel_count)

    def interior_peaks(self, concept: str, edge_mm: float = EDGE_MM) -> dict[int, float]:
        """Each slice's peak, leaving out the region's outer `edge_mm` and, in 3D, its outer slices."""
        view = self.canvas.view
        reach = np.maximum(1, np.round(edge_mm / self._pixel_mm)).astype(int)
        depth = max(1, round(edge_mm / (view.slice_mm or edge_mm))) if len(self.masks) > 2 else 0
        peaks: dict[int, float] = {}
        for index, patch in self._inside(concept):
            around = Patch(
                patch.row - reach[0], patch.column - reach[1], np.ones(patch.values.shape + 2 * reach, bool)
            )
            for neighbour in {max(index - depth, 0), index, min(index + depth, view.shape[0] - 1)}:
                around.values[:] &= self._mask_on(around, neighbour)
            interior = ndimage.minimum_filter(around.values, 2 * reach + 1)[
                reach[0] : -reach[0], reach[1] : -reach[1]
            ]
            peaks[index] = max(peaks.get(index, 0.0), float((patch.values * interior).max()))
        return peaks

    def midline_offsets_mm(self) -> np.ndarray:
        """How far the region's voxels, or an even sample of them, lie to the left of the body's centre."""
        step = 1 + self.voxel_count // 100_000
        offsets = []
        for index, encoded in self.slices.items():
            mask = self.masks[index]
            pixels = np.argwhere(mask.values)[::step] + np.array([mask.row, mask.column])
            offsets.append(pixels @ self.canvas.matrix[1] + self.canvas.shift[1] - encoded.midline_column)
        return np.concatenate(offsets) * self.card.preprocessing.mm_per_pixel

    def name_of(self, concept: str) -> str:
        return concept if self.region.scan.affine is not None else without_side(concept)

    @property
    def covers_slices(self) -> bool:
        _, rows, columns = self.canvas.view.shape
        return self.voxel_count == len(self.masks) * rows * columns

    def _mask_on(self, area: Patch, index: int) -> np.ndarray:
        mask = np.zeros(area.values.shape, bool)
        if index in self.masks and (overlap := Patch(area.row, area.column, mask).overlap(self.masks[index])):
            overlap[0].values[:] = overlap[1]
        return mask

    def _inside(self, concept: str) -> Iterator[tuple[int, Patch]]:
        number = self.card.concepts.index(concept)
        for index, encoded in self.slices.items():
            for patch in encoded.patches.get(number, ()):
                if overlap := patch.overlap(self.masks[index]):
                    part, mask = overlap
                    yield index, Patch(part.row, part.column, part.values * mask)

    @property
    def _pixel_mm(self) -> np.ndarray:
        return np.linalg.norm(self.canvas.matrix, axis=0) * self.card.preprocessing.mm_per_pixel

    @cached_property
    def _some_voxel(self) -> Index3:
        """One near the region's middle, to stand for the peak where there is no evidence at all."""
        index = list(self.masks)[len(self.masks) // 2]
        mask = self.masks[index]
        rows = np.flatnonzero(mask.values.any(axis=1))
        row = int(rows[len(rows) // 2])
        columns = np.flatnonzero(mask.values[row])
        return index, mask.row + row, mask.column + int(columns[len(columns) // 2])
