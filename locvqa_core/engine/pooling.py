"""Applying a region to the glimpses, after the model has looked at the whole of each slice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from locvqa_core.engine.patches import Patch, Piece, Summary, pixel_count
from locvqa_core.engine.scope import geometry_fault, is_whole_scan
from locvqa_core.engine.slices import Progress, SliceEncoder
from locvqa_core.engine.tiling import EncodedSlice
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Index3
from locvqa_core.questions.vocabulary import without_side
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.preprocessing import Canvas
from locvqa_core.transforms.resampling import Rectangle
from locvqa_core.transforms.tiles import cut, interior_of

EDGE_MM = 3.0
OUTLINE_DICE = 0.5
OUTLINE_SLICES = 8
FAINT = 0.01


@dataclass(frozen=True)
class Pooled:
    """One concept's glimpse inside a region. `peak` can only rise as the region grows."""

    peak: float
    share: float
    peak_index: Index3
    slice_peaks: dict[int, float]


class Evidence:
    """What a model sees in one region. Slices outside its domain add nothing."""

    def __init__(
        self, encoder: SliceEncoder, view: AxialView, region: Region, progress: Progress | None
    ) -> None:
        self.card = encoder.card
        self.region = region
        self.canvas = Canvas.of(view, self.card.preprocessing)
        crop, (first, row, column) = view.place(region)
        self._counts = {first + i: count for i, mask in enumerate(crop) if (count := pixel_count(mask))}
        self.voxel_count = sum(self._counts.values())
        self.masks = {i: Patch(row, column, crop[i - first]) for i in self._counts}
        self._area = Rectangle(row, column, row + crop.shape[1], column + crop.shape[2])
        self.encoded = encoder.encode(self.canvas, self.masks, progress)
        limit = self.card.domain.distance_limit(view.scan)
        self.slices: dict[int, EncodedSlice] = {i: s for i, s in self.encoded.items() if s.distance <= limit}
        # Tiles that only other regions needed are left out, so that no answer depends on earlier questions.
        self._tiles = {i: [s.pieces[t] for t in s.tiles_for(self.masks[i])] for i, s in self.slices.items()}
        self._pooled: dict[str, Pooled] = {}
        self._foreign_to_earlier = [self._foreign_to(at) for at in range(len(self.card.earlier))]

    def foreign_slices(self, concept: str) -> set[int]:
        """Those of `slices` that the earlier head which answers for this concept does not know."""
        at = self.card.head_of(concept)
        return set() if at is None else self._foreign_to_earlier[at]

    def _foreign_to(self, at: int) -> set[int]:
        view, domain = self.canvas.view, self.card.earlier[at].domain
        limit = -1.0 if geometry_fault(view, domain) else domain.distance_limit(view.scan)
        return {index for index, each in self.slices.items() if each.earlier_distances[at] > limit}

    def pool(self, concept: str) -> Pooled:
        if concept not in self._pooled:
            self._pooled[concept] = self._pool(concept)
        return self._pooled[concept]

    def _pool(self, concept: str) -> Pooled:
        peak, total, peak_index = 0.0, 0.0, None
        slice_peaks: dict[int, float] = {}
        for index, each in self._summaries(concept, self.slices):
            total += each.total
            slice_peaks[index] = max(each.peak, slice_peaks.get(index, 0.0))
            if each.peak > peak:
                peak, peak_index = each.peak, (index, *each.peak_pixel)
        return Pooled(peak, total / self.voxel_count, peak_index or self._some_voxel, slice_peaks)

    def share(self, concepts: Sequence[str]) -> float:
        return min(1.0, sum(self.pool(concept).share for concept in dict.fromkeys(concepts)))

    def generous_share(self, concepts: Sequence[str]) -> float:
        """The share if even faint evidence is counted in full."""
        patches = (patch.values for concept in concepts for _, patch in self._inside(concept, self.slices))
        return sum(int(np.count_nonzero(values > FAINT)) for values in patches) / self.voxel_count

    @cached_property
    def outlined(self) -> str | None:
        """The concept whose glimpse has the region's shape, judged on a few slices. Never a box."""
        sample = list(self.slices)[:: 1 + len(self.slices) // OUTLINE_SLICES]
        if self.is_box or not sample:
            return None
        drawn = sum(self._counts[index] for index in sample)
        dice = {}
        for concept in self.card.concepts:
            inside = sum(each.total for _, each in self._summaries(concept, sample))
            could_be = 2 * inside >= OUTLINE_DICE * drawn  # which spares placing the rest of the others
            dice[concept] = 2 * inside / (drawn + self._seen(concept, sample)) if could_be else 0.0
        best = max(dice, key=dice.__getitem__)
        return best if dice[best] >= OUTLINE_DICE else None

    def encloses(self, concept: str) -> bool:
        """Whether the region is a drawn shape around most of what is seen of a concept on its slices."""
        inside = self.pool(concept).share * self.voxel_count
        return (
            not self.is_box
            and self.pool(concept).peak > FAINT
            and inside > self._seen(concept, self.slices) / 2
        )

    def _seen(self, concept: str, indices: Iterable[int]) -> float:
        return sum(piece.summary.total for _, piece in self.pieces(concept, indices))

    def sharpness(self, concepts: Sequence[str]) -> float:
        """1 where the glimpses are 0 or 1 throughout the region, 0 where they are a half."""
        patches = (patch.values for concept in concepts for _, patch in self._inside(concept, self.slices))
        return max(0.0, 1 - 4 * sum(float((p * (1 - p)).sum()) for p in patches) / self.voxel_count)

    def interior_peak(self, concept: str, index: int) -> float:
        """One slice's peak without the region's outer `EDGE_MM`. The scan's own ends are no edge."""
        view = self.canvas.view
        rows, columns = (max(1, round(EDGE_MM / mm)) for mm in self._pixel_mm)
        depth = max(1, round(EDGE_MM / (view.slice_mm or EDGE_MM))) if len(self.masks) > 2 else 0
        peak = 0.0
        for _, patch in self._inside(concept, [index]):
            shape = patch.values.shape[0] + 2 * rows, patch.values.shape[1] + 2 * columns
            inside = np.ones(shape, bool)
            for neighbour in {max(index - depth, 0), index, min(index + depth, view.shape[0] - 1)}:
                mask = self.masks.get(neighbour, Patch(0, 0, np.zeros((1, 1), bool)))
                inside &= cut(
                    mask.values, (patch.row - rows - mask.row, patch.column - columns - mask.column), shape
                )
            peak = max(peak, float((patch.values * interior_of(inside, rows, columns)).max()))
        return peak

    def midline_offsets_mm(self) -> np.ndarray:
        """How far the region's voxels, or an even sample of them, lie to the left of the body's centre."""
        step, grid = 1 + self.voxel_count // 100_000, self.canvas.grid
        offsets = []
        for index, encoded in self.slices.items():
            mask = self.masks[index]
            pixels = np.divmod(np.flatnonzero(mask.values)[::step], mask.values.shape[1])
            columns = grid.matrix[1] @ np.add(pixels, [[mask.row], [mask.column]]) + grid.shift[1]
            offsets.append(columns - encoded.midline_column)
        return np.concatenate(offsets) * self.card.preprocessing.nominal_mm

    def name_of(self, concept: str) -> str:
        return concept if self.region.scan.affine is not None else without_side(concept)

    @property
    def is_box(self) -> bool:
        """Or several boxes, one above the other."""
        return self.voxel_count == len(self.masks) * self._area.size

    @property
    def mean_area_mm2(self) -> float:
        return self.voxel_count / len(self.masks) * float(np.prod(self._pixel_mm))

    @cached_property
    def is_whole_scan(self) -> bool:
        return is_whole_scan(self.region)

    @property
    def covers_slices(self) -> bool:
        _, rows, columns = self.canvas.view.shape
        return self.voxel_count == len(self.masks) * rows * columns

    def pieces(self, concept: str, indices: Iterable[int]) -> list[tuple[int, Piece]]:
        """A concept's glimpse on these slices, inside the region or not."""
        number, foreign = self.card.concepts.index(concept), self.foreign_slices(concept)
        familiar = (index for index in indices if index not in foreign)
        found = ((index, tile.get(number)) for index in familiar for tile in self._tiles[index])
        return [(index, piece) for index, piece in found if piece and piece.area.size]

    def _inside(self, concept: str, indices: Iterable[int]) -> Iterator[tuple[int, Patch]]:
        for index, piece in self.pieces(concept, indices):
            if patch := self._masked(piece, index):
                yield index, patch

    def _summaries(self, concept: str, indices: Iterable[int]) -> Iterator[tuple[int, Summary]]:
        for index, piece in self.pieces(concept, indices):
            if self._is_solid(index) and piece.area.overlap(self._area) == piece.area:
                yield index, piece.summary
            elif patch := self._masked(piece, index):
                yield index, patch.summary()

    def _masked(self, piece: Piece, index: int) -> Patch | None:
        area, mask = piece.area.overlap(self._area), self.masks[index]
        if area and self._is_solid(index):
            return Patch(area.top, area.left, piece.within(area))
        if area := area and mask.used_part(area):
            return Patch(area.top, area.left, piece.within(area) * mask.within(area))
        return None

    def _is_solid(self, index: int) -> bool:
        return self._counts[index] == self._area.size

    @property
    def _pixel_mm(self) -> list[float]:
        return [step * self.card.preprocessing.nominal_mm for step in self.canvas.grid.steps]

    @cached_property
    def _some_voxel(self) -> Index3:
        """One near the region's middle, to stand for the peak where there is no evidence at all."""
        index = list(self.masks)[len(self.masks) // 2]
        mask = self.masks[index]
        rows = np.flatnonzero(mask.values.any(axis=1))
        row = int(rows[len(rows) // 2])
        columns = np.flatnonzero(mask.values[row])
        return index, mask.row + row, mask.column + int(columns[len(columns) // 2])
