"""From a set's pictures to what a network takes, through the cache of frozen features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from locvqa_core.datasets.image_features import ImageFeatures
from locvqa_core.datasets.open_questions.items import Item, read_picture_scan
from locvqa_core.models.open_questions.card import Faithful, Improved
from locvqa_core.models.open_questions.focus import Focus
from locvqa_core.models.open_questions.frozen import PictureEncoder, feature_recipe
from locvqa_core.transforms.whole_image import as_picture, resized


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

    def ensure(self, items: Sequence[Item]) -> Cached:
        """`items` are about one picture."""
        scan = read_picture_scan(items[0].picture)
        picture = resized(as_picture(scan, scan.slice(0)), self._design.pixels)
        focuses = {
            mark: Focus.of(picture, mark.mask(scan.shape_zyx[1:]), self._design.side)
            for mark in {item.region for item in items}
            if mark
        }
        return Cached(
            self._features.ensure(picture),
            items,
            [focuses[item.region] if item.region else None for item in items],
        )

    @cached_property
    def _encoder(self) -> PictureEncoder:
        return PictureEncoder(self._design, self._device, self._dtype)
