"""Regions with known answers, drawn from a labelled scan."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import islice

import numpy as np
from scipy import ndimage

from locvqa_core.datasets.labelled import LabelledScan
from locvqa_core.imaging.region import Region
from locvqa_core.transforms.preprocessing import NOMINAL_TILE_MM

ABSENT_MM = 15.0
ATTEMPTS = 200
LOOSE_MM = (2.0, 5.0, 12.0)
LARGE_SIDES, SMALL_SIDES = (0.15, 0.5), (0.02, 0.08)  # as shares of the image
PAIRS = 2
LONE_SLICE_PAIRS = 10


class Kind(StrEnum):
    LARGE = "large"
    SMALL = "small"
    BRUSH = "brush"
    SPHERE = "sphere"
    ORGAN = "organ-shaped"
    LOOSE = "loose"
    ABSENT = "absent"


BOXES = (Kind.LARGE, Kind.SMALL)


@dataclass(frozen=True)
class RegionQuestion:
    """`concept` counts from 0. `share` is the part of the region that it truly fills.

    `is_own`: the region is this very concept's segment.
    """

    kind: Kind
    concept: int
    region: Region
    share: float
    is_own: bool = False

    @property
    def truth(self) -> bool:
        return self.share > 0


Draw = Callable[[LabelledScan, int, np.ndarray, np.random.Generator], Region]


def pairs_for(slices: int) -> int:
    return PAIRS if slices > 1 else LONE_SLICE_PAIRS


def draw_questions(labelled: LabelledScan, seed: int) -> Iterator[RegionQuestion]:
    """For each slice and structure on it, some boxes of each size that touch it and as many that miss.

    Nothing is asked about a concept on slices where it is not known.
    """
    random = np.random.default_rng(seed)
    draws = {Kind.LARGE: _large_box, Kind.SMALL: _small_box, Kind.BRUSH: _brush, Kind.SPHERE: _sphere}
    if labelled.scan.affine is None:
        del draws[Kind.SPHERE]
    pairs = pairs_for(len(labelled.labels))
    for z, concept in np.argwhere((labelled.areas() > 0) & labelled.known).tolist():
        pixels = np.argwhere(labelled.mask(z, concept))
        for kind, draw in draws.items():
            count = pairs if kind in BOXES else int(random.random() < 0.5) * (pairs // PAIRS)
            regions = (draw(labelled, z, pixels, random) for _ in range(ATTEMPTS))
            yield from _balanced(_questions(labelled, kind, concept, regions), count)
    yield from _whole_structures(labelled)


def _balanced(candidates: Iterator[RegionQuestion], pairs: int) -> Iterator[RegionQuestion]:
    yes: list[RegionQuestion] = []
    no: list[RegionQuestion] = []
    while min(len(yes), len(no)) < pairs and (question := next(candidates, None)):
        (yes if question.truth else no).append(question)
    for pair in islice(zip(yes, no, strict=False), pairs):
        yield from pair


def _whole_structures(labelled: LabelledScan) -> Iterator[RegionQuestion]:
    scan, concepts = labelled.scan, labelled.known.shape[1]
    heights_mm = np.arange(scan.shape_zyx[0]) * (scan.spacing_mm[2] or ABSENT_MM / 3)
    for concept in range(concepts):
        mask = labelled.mask(slice(None), concept)
        occupied_mm = heights_mm[mask.any(axis=(1, 2))]
        if occupied_mm.size:
            segment = Region.from_mask(scan, mask)
            for asked in range(concepts):
                for question in _questions(labelled, Kind.ORGAN, asked, [segment]):
                    yield replace(question, is_own=asked == concept)
            yield from _questions(labelled, Kind.LOOSE, concept, _loosened(segment))
        far = (np.abs(heights_mm[:, None] - occupied_mm) >= ABSENT_MM - 1e-3).all(axis=1)
        far &= labelled.known[:, concept]
        if far.any():
            slices = Region(scan, np.broadcast_to(far[:, None, None], scan.shape_zyx), (0, 0, 0))
            yield RegionQuestion(Kind.ABSENT, concept, slices, 0.0)


def _loosened(segment: Region) -> Iterator[Region]:
    """The segment as a hurried hand would outline it: with a margin on each of its slices."""
    nominal_mm = NOMINAL_TILE_MM / max(segment.scan.shape_zyx[1:])
    spacing_yx = np.array([step or nominal_mm for step in segment.scan.spacing_mm[1::-1]])
    pad = int(max(LOOSE_MM) / spacing_yx.min()) + 1
    outside = ~np.pad(segment.crop, [(0, 0), (pad, pad), (pad, pad)])
    distances_mm = ndimage.distance_transform_edt(outside, (1e3, *spacing_yx))
    offset = np.subtract(segment.offset_zyx, (0, pad, pad)).tolist()
    return (Region.from_crop(segment.scan, distances_mm <= margin_mm, offset) for margin_mm in LOOSE_MM)


def _questions(
    labelled: LabelledScan, kind: Kind, concept: int, regions: Iterable[Region]
) -> Iterator[RegionQuestion]:
    for region in regions:
        if labelled.known[region.box[0], concept][region.crop.any(axis=(1, 2))].all():
            inside = labelled.labels[region.box][region.crop]
            yield RegionQuestion(kind, concept, region, float(np.mean(labelled.holds(inside, concept))))


def _large_box(labelled: LabelledScan, z: int, pixels: np.ndarray, random: np.random.Generator) -> Region:
    size = np.array(labelled.labels.shape[1:])
    sides = box_sides(size, *LARGE_SIDES, random)
    return _box(labelled, z, random.integers(size - sides + 1), sides)


def _small_box(labelled: LabelledScan, z: int, pixels: np.ndarray, random: np.random.Generator) -> Region:
    size = np.array(labelled.labels.shape[1:])
    sides = box_sides(size, *SMALL_SIDES, random)
    return _box(labelled, z, np.clip(_near(pixels, size, random) - sides // 2, 0, size - sides), sides)


def _brush(labelled: LabelledScan, z: int, pixels: np.ndarray, random: np.random.Generator) -> Region:
    """A short, wandering stroke of a round brush."""
    size = np.array(labelled.labels.shape[1:])
    radius = max(1.0, random.uniform(0.008, 0.03) * size.min())
    headings = random.uniform(0, 2 * np.pi) + np.cumsum(random.normal(0, 0.5, 12))
    path = np.cumsum(np.column_stack([np.sin(headings), np.cos(headings)]) * radius / 2, axis=0)
    path = np.clip(path - path.mean(0) + _near(pixels, size, random), 0, size - 1).round().astype(int)
    corner = path.min(0) - int(radius)
    away = np.ones(path.max(0) - corner + int(radius) + 1, bool)
    away[tuple((path - corner).T)] = False
    stroke = ndimage.distance_transform_edt(away) <= radius
    return Region.from_crop(labelled.scan, stroke[None], (z, *corner))


def _sphere(labelled: LabelledScan, z: int, pixels: np.ndarray, random: np.random.Generator) -> Region:
    row, column = _near(pixels, np.array(labelled.labels.shape[1:]), random)
    return Region.from_sphere(labelled.scan, (column, row, z), random.uniform(4, 25))


def box_sides(size: np.ndarray, low: float, high: float, random: np.random.Generator) -> np.ndarray:
    sides = size * random.uniform(low, high) * (1, random.uniform(0.8, 1.2))
    return np.clip(sides.round().astype(int), 1, size)


def _near(pixels: np.ndarray, size: np.ndarray, random: np.random.Generator) -> np.ndarray:
    centre = pixels[random.integers(len(pixels))] + random.normal(0, 0.08 * size)
    return np.clip(centre.round().astype(int), 0, size - 1)


def _box(labelled: LabelledScan, z: int, corner: np.ndarray, sides: np.ndarray) -> Region:
    return Region(labelled.scan, np.broadcast_to(True, (1, *sides)), (z, int(corner[0]), int(corner[1])))
