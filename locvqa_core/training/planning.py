"""Choosing the window, scale, plane and augmentation from what the training scans are like."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from locvqa_core.datasets.survey import ScanFacts
from locvqa_core.models.card import Domain, Section
from locvqa_core.questions.vocabulary import is_normal_anatomy, side_of
from locvqa_core.training.config import Config
from locvqa_core.transforms.augmentation import Augmentation
from locvqa_core.transforms.axial import Plane
from locvqa_core.transforms.preprocessing import Preprocessing

SOFT_TISSUE_HU = (-125.0, 275.0)
TILE_SIZES = (112, 168, 224)
MOST_ENLARGEMENT = 2
BODY_FILL = 0.95  # of a tile
SMALLEST_PIXELS = 4.5  # a structure that would be narrower gets more detail
FIRST_ROUND_TILES = 500
TILES_PER_SLICE = 40
LEAST_EXTENT_SHARE = 0.6
REFORMAT_LIMIT_PIXELS = 2.5


class Plan(Section):
    """The domain's limits on distance are open; calibration sets them."""

    preprocessing: Preprocessing
    augmentation: Augmentation
    domain: Domain
    shard_tiles: int
    tiles: int

    def described(self) -> str:
        chosen = self.preprocessing
        window = "{:g} to {:g} HU".format(*chosen.window_hu) if chosen.window_hu else "each image's own range"
        window = "values as stored" if chosen.colour else window
        scale = (
            f"{chosen.mm_per_pixel:g} mm a pixel" if chosen.mm_per_pixel else "each image fitted to a tile"
        )
        planes = f", {' or '.join(chosen.planes)}" if self.domain.has_geometry else ""
        return f"{kind_of_image(self)}{planes}: {window}, {scale}, tiles of {chosen.tile_pixels} pixels"


def kind_of_image(plan: Plan) -> str:
    if plan.domain.is_pictures:
        return "colour pictures" if plan.preprocessing.colour else "grey pictures"
    return plan.domain.modality or "scans"


def make_plan(
    scans: Sequence[ScanFacts], concepts: Sequence[str], modality: str | None, config: Config
) -> Plan:
    """What the config states holds. A scan's `labels` may be left out, where there are none to go by."""
    is_hounsfield = (
        not scans[0].is_picture and modality in (None, "CT") and _most(s.hounsfield_share > 0 for s in scans)
    )
    modality = modality or Counter(scan.modality for scan in scans).most_common(1)[0][0]
    given = config.preprocessing.model_dump(exclude_unset=True)
    chosen = {
        "window_hu": _window_hu(scans) if is_hounsfield else None,
        "colour": _most(scan.is_colour for scan in scans),
        "planes": planes_of(scans),
        **_scale(scans, given.get("tile_pixels")),
    }
    preprocessing = Preprocessing.model_validate(chosen | given)
    is_anatomy = all(map(is_normal_anatomy, concepts))
    augmentation = Augmentation(
        anatomy=is_anatomy if config.normal_anatomy is None else config.normal_anatomy,
        mirror=_may_mirror(scans, concepts) if config.mirror is None else config.mirror,
    )
    slices = sum(scan.shape[0] for scan in scans)
    least = 2 if slices == len(scans) else 8  # a volume is slow to read
    return Plan(
        preprocessing=preprocessing,
        augmentation=augmentation,
        domain=_domain(scans, concepts, "CT" if is_hounsfield else modality, preprocessing),
        shard_tiles=int(np.clip(math.ceil(FIRST_ROUND_TILES / len(scans)), least, 20)),
        tiles=config.tiles
        if "tiles" in config.model_fields_set
        else min(config.tiles, TILES_PER_SLICE * slices),
    )


def planes_of(scans: Sequence[ScanFacts]) -> tuple[Plane, ...]:
    """The commonest, and any other that two scans were acquired in."""
    counts = Counter(scan.plane for scan in scans if scan.plane).most_common()
    if sum(count for _, count in counts) < len(scans) / 2:
        counts.insert(0, ("axial", len(scans)))
    return tuple(dict.fromkeys(plane for at, (plane, count) in enumerate(counts) if count > 1 or not at))


def _window_hu(scans: Sequence[ScanFacts]) -> tuple[float, float]:
    """A soft-tissue window, widened where a concept mostly lies outside it."""
    low, high = SOFT_TISSUE_HU
    for labels in zip(*(scan.labels for scan in scans), strict=True):
        if values := [label.values for label in labels if label.slices]:
            darkest, brightest = np.median(values, axis=0)
            middle = (darkest + brightest) / 2
            low = min(low, darkest - 100) if middle < SOFT_TISSUE_HU[0] + 50 else low
            high = max(high, brightest + 100) if middle > SOFT_TISSUE_HU[1] else high
    return 25.0 * round(max(low, -1050) / 25), 25.0 * round(min(high, 2000) / 25)


def _scale(scans: Sequence[ScanFacts], given_tile: int | None) -> dict[str, object]:
    """Most bodies fit one tile. Lengths are in mm or, where a scan has no spacing, in image widths."""
    has_spacing = all(scan.pixel_mm for scan in scans) and not scans[0].is_picture
    pixels = np.array([scan.pixel_mm if has_spacing else [1 / max(scan.shape[1:])] * 2 for scan in scans])
    bodies = (pixels * [scan.content_pixels for scan in scans]).max(axis=1)
    field = np.quantile(bodies, 0.8) / BODY_FILL if has_spacing else 1.0
    native_pixels = field / np.median(pixels)
    tile = next((size for size in TILE_SIZES if size >= MOST_ENLARGEMENT * native_pixels), TILE_SIZES[-1])
    diameters = np.array([[label.diameter_pixels for label in scan.labels] for scan in scans]) * pixels[:, :1]
    unlabelled = 0 if scans[0].is_colour else field  # photographs are taken for their fine detail
    smallest = min((np.median(each[each > 0]) for each in diameters.T if each.any()), default=unlabelled)
    needs_detail = smallest / field * tile < SMALLEST_PIXELS and native_pixels > 1.4 * tile and not given_tile
    detail = 2 if needs_detail else 1
    tile = given_tile or tile * detail
    return {
        "tile_pixels": tile,
        "detail": detail,
        "mm_per_pixel": float(f"{field / tile:.3g}") if has_spacing else None,
    }


def _may_mirror(scans: Sequence[ScanFacts], concepts: Sequence[str]) -> bool:
    """Not if a concept names a side, or keeps to one as the liver does."""
    if any(map(side_of, concepts)) or any(scan.plane == "sagittal" for scan in scans):
        return False
    if not scans[0].labels:
        return scans[0].is_colour
    for labels in zip(*(scan.labels for scan in scans), strict=True):
        offsets = np.array([label.column_share - 0.5 for label in labels if label.slices])
        if offsets.size and max(np.mean(offsets > 0.02), np.mean(offsets < -0.02)) > 0.8:
            return False
    return True


def _domain(
    scans: Sequence[ScanFacts], concepts: Sequence[str], modality: str | None, preprocessing: Preprocessing
) -> Domain:
    min_extent_mm, max_pixel_mm = 0.0, 1e9
    if preprocessing.mm_per_pixel and (spaced := [scan for scan in scans if scan.pixel_mm]):
        pixels_mm = np.array([scan.pixel_mm for scan in spaced])
        min_extent_mm = math.floor(LEAST_EXTENT_SHARE * (pixels_mm * [s.shape[1:] for s in spaced]).min())
        max_pixel_mm = max(REFORMAT_LIMIT_PIXELS * preprocessing.mm_per_pixel, 1.5 * pixels_mm.max())
    has_geometry = _most(scan.has_geometry for scan in scans)
    return Domain(
        modality=modality,
        min_extent_mm=min_extent_mm,
        max_pixel_mm=float(f"{max_pixel_mm:.2g}"),
        max_tilt_degrees=max(35, round(max(scan.tilt_degrees for scan in scans)) + 15),
        is_pictures=scans[0].is_picture,
        has_geometry=has_geometry,
        has_any_colour=len({scan.is_colour for scan in scans}) > 1,
        has_fat=bool(preprocessing.window_hu) and all(scan.hounsfield_share == 1 for scan in scans),
        has_midline=has_geometry and {"left", "right"} <= set(map(side_of, concepts)),
    )


def _most(flags: Iterable[bool]) -> bool:
    return bool(np.mean(list(flags)) > 0.5)
