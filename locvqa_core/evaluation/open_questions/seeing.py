"""From a set's pictures to what a network takes, through the cache of frozen features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from locvqa_core.datasets.image_features import ImageFeatures
from locvqa_core.datasets.open_questions.items import Item
from locvqa_core.datasets.question_set_pictures import read_picture_scan
from locvqa_core.models.open_questions.card import Faithful, Improved
from locvqa_core.models.open_questions.focus import Focus
from locvqa_core.models.open_questions.frozen import PictureEncoder, feature_recipe
from locvqa_core.transforms.whole_image import as_picture, resized

MOST_MARGIN = 0.09
LEAST_KEPT = 0.9


@dataclass(frozen=True)
class Cached:
    """A picture's file of features, with its questions and their regions."""

    features: Path
    items: Sequence[Item]
    focuses: Sequence[Focus | None]

    def questions(self) -> Iterator[tuple[Item, Focus | None]]:
        return zip(self.items, self.focuses, strict=True)


class PictureCache:
    def __init__(self, folder: Path, design: Faithful | Improved, device: str, dtype: torch.dtype) -> None:
        self._design, self._device, self._dtype = design, device, dtype
        self._features = ImageFeatures(
            folder / "pictures", feature_recipe(design), lambda p: self._encoder(p)
        )

    def ensure(self, items: Sequence[Item], view: int = 0) -> Cached:
        """`items` are about one picture. A `view` above 0 varies it, and drops the regions that it cuts."""
        scan = read_picture_scan(items[0].picture)
        whole = as_picture(scan, scan.slice(0))
        crop, varied = _varied(whole, view) if view else (np.s_[:, :], whole)
        picture, focuses = resized(varied, self._design.pixels), {}
        for mark in {item.region for item in items if item.region}:
            mask = mark.mask(scan.shape_zyx[1:])[crop]
            if mask.sum() >= LEAST_KEPT * mark.crop.sum():
                focuses[mark] = Focus.of(picture, mask, self._design.side)
        kept = [item for item in items if not item.region or item.region in focuses]
        return Cached(
            self._features.ensure(picture),
            kept,
            [focuses[item.region] if item.region else None for item in kept],
        )

    @cached_property
    def _encoder(self) -> PictureEncoder:
        return PictureEncoder(self._design, self._device, self._dtype)


def _varied(picture: np.ndarray, view: int) -> tuple[tuple[slice, ...], np.ndarray]:
    """A little off each edge, and another gamma. No flip, since so many answers name a side."""
    random = np.random.default_rng([view, int(picture.sum())])
    margins = (random.uniform(0, MOST_MARGIN, (2, 2)) * picture.shape[:2]).astype(int)
    crop = tuple(map(slice, margins[0], picture.shape[:2] - margins[1]))
    shades = np.rint(255 * np.linspace(0, 1, 256) ** np.exp(random.uniform(-0.25, 0.25))).astype(np.uint8)
    return crop, shades[picture[crop]]
