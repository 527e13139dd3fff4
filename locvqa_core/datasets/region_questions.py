"""Regions with known answers, drawn from a labelled scan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

import numpy as np
from scipy import ndimage

from locvqa_core.datasets.cases import LabelledScan
from locvqa_core.imaging.region import Region

ABSENT_MM = 15.0
ATTEMPTS = 200
LOOSE_MM = (2.0, 5.0, 12.0)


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
    """`concept` counts from 0. `share` is the part of the region that it truly fills."""

    kind: Kind
    concept: int
    region: Region
    share: float

    @property
    def truth(self) -> bool:
        return self.share > 0


Draw = Callable[[LabelledScan, int, np.ndarray, np.random.Generator], Region]


def draw_questions(
    labelled: LabelledScan, concepts: int, seed: int, pairs: int = 2
) -> Iterator[RegionQuestion]:
    """For each slice and structure on it, `pairs` boxes of each size that touch it and as many that miss."""
    random = np.random.default_rng(seed)
    draws = {Kind.LARGE: _large_box, Kind.SMALL: _small_box, Kind.BRUSH: _brush, Kind.SPHERE: _sphere}
    for z, labels in enumerate(labelled.labels):
        for label in np.unique(labels[labels > 0]).tolist():
            pixels = np.argwhere(labels == label)
            for kind, draw in draws.items():
                count = pairs if kind in BOXES else int(random.random() < 0.5)
                regions = (draw(labelled, z, pixels, random) for _ in range(ATTEMPTS))
                yield from _balanced((_question(labelled, kind, label - 1, each) for each in regions), count)
    yield from _whole_structures(labelled, concepts)


def _balanced(candidates: Iterator[RegionQuestion], pairs: int) -> Iterator[RegionQuestion]:
    yes: list[RegionQuestion] = []
    no: list[RegionQuestion] = []
    while min(len(yes), len(no)) < pairs and (question := next(candidates, None)):
        (yes if question.truth else no).append(question)
    for pair in islice(zip(yes, no, strict=False), pairs):
        yield from pair


def _whole_structures(labelled: LabelledScan, concepts: int) -> Iterator[RegionQuestion]:
    scan = labelled.scan
    heights_mm = np.arange(scan.shape_zyx[0]) * (scan.spacing_mm[2] or 0)
    for concept in range(concepts):
        mask = labelled.labels == concept + 1
        occupied_mm = heights_mm[mask.any(axis=(1, 2))]
        if occupied_mm.size:
            segment = Region.from_mask(scan, mask)
            yield from (_question(labelled, Kind.ORGAN, asked, segment) for asked in range(concepts))
            yield from (_question(labelled, Kind.LOOSE, concept, each) for each in _loosened(segment))
        far = (np.abs(heights_mm[:, None] - occupied_mm) >= ABSENT_MM - 1e-3).all(axis=1)
        if far.any():
            slices = Region(scan, np.broadcast_to(far[:, None, None], scan.shape_zyx), (0, 0, 0))
            yield RegionQuestion(Kind.ABSENT, concept, slices, 0.0)


def _loosened(segment: Region) -> Iterator[Region]:
    """The segment as a hurried hand would outline it: with a margin on each of its slices."""
    spacing_yx = np.array(segment.scan.spacing_mm[1::-1], float)
    pad = int(max(LOOSE_MM) / spacing_yx.min()) + 1
    outside = ~np.pad(segment.crop, [(0, 0), (pad, pad), (pad, pad)])
    distances_mm = ndimage.distance_transform_edt(outside, (1e3, *spacing_yx))
    offset = np.subtract(segment.offset_zyx, (0, pad, pad)).tolist()
    return (Region.from_crop(segment.scan, distances_mm <= margin_mm, offset) for margin_mm in LOOSE_MM)


def _question(labelled: LabelledScan, kind: Kind, concept: int, region: Region) -> RegionQuestion:
    inside = labelled.labels[region.box][region.crop]
    return RegionQuestion(kind, concept, region, float(np.mean(inside == concept + 1)))


def _large_box(labelled: LabelledScan, z: int, pixels: np.ndarray, random: np.random.Generator) -> Region:
    size = np.array(labelled.labels.shape[1:])
    sides = _sides(size, 0.15, 0.5, random)
    return _box(labelled, z, random.integers(size - sides + 1), sides)


def _small_box(labelled: LabelledScan, z: int, pixels: np.ndarray, random: np.random.Generator) -> Region:
    size = np.array(labelled.labels.shape[1:])
    sides = _sides(size, 0.02, 0.08, random)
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


def _sides(size: np.ndarray, low: float, high: float, random: np.random.Generator) -> np.ndarray:
    sides = size * random.uniform(low, high) * (1, random.uniform(0.8, 1.2))
    return np.clip(sides.round().astype(int), 1, size)


def _near(pixels: np.ndarray, size: np.ndarray, random: np.random.Generator) -> np.ndarray:
    centre = pixels[random.integers(len(pixels))] + random.normal(0, 0.08 * size)
    return np.clip(centre.round().astype(int), 0, size - 1)


def _box(labelled: LabelledScan, z: int, corner: np.ndarray, sides: np.ndarray) -> Region:
    return Region(labelled.scan, np.broadcast_to(True, (1, *sides)), (z, int(corner[0]), int(corner[1])))
