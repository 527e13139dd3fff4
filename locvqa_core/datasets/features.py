"""The on-disk cache of augmented tiles and, where there is a backbone, their frozen features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Protocol

import numpy as np
import torch

from locvqa_core.datasets.labelled import LabelledScan
from locvqa_core.datasets.shards import as_taught, write_shard
from locvqa_core.files import digest
from locvqa_core.models.backbone import Encoder, shared_encoder
from locvqa_core.models.card import Backbone
from locvqa_core.transforms.augmentation import Augmentation, training_transforms
from locvqa_core.transforms.axial import AxialView, Plane
from locvqa_core.transforms.bending import Bender
from locvqa_core.transforms.ct_augmentation import Sample
from locvqa_core.transforms.preprocessing import Canvas, Preprocessing, as_channels

RECIPE = 4  # raise it when sampling, preprocessing or augmentation code changes what a shard holds
LABELLED_WEIGHT = 1.5
BENT_SHARE = 0.75


class Example(Protocol):
    @property
    def content(self) -> str: ...

    def read(self, planes: Sequence[Plane]) -> LabelledScan: ...


class Teaching(Protocol):
    @property
    def content(self) -> list[str]: ...

    def logits(self, tiles: torch.Tensor) -> torch.Tensor: ...


@dataclass
class FeatureCache:
    """A shard is one draw of tiles from one example. It is named by all that decides its content."""

    folder: Path
    backbone: Backbone | None
    preprocessing: Preprocessing
    augmentation: Augmentation
    shard_tiles: int
    device: str
    dtype: torch.dtype
    teachers: Teaching | None = None

    def path(self, example: Example, draw: int) -> Path:
        settings = [repr(each) for each in (self.backbone, self.preprocessing, self.augmentation)]
        settings += self.teachers.content if self.teachers else []
        return (
            self.folder / f"{digest(example.content, draw, RECIPE, self.shard_tiles, settings)}.safetensors"
        )

    def build(self, example: Example, draw: int) -> None:
        path = self.path(example, draw)
        seed = int(path.stem[:8], 16)
        labelled = example.read(self.preprocessing.planes)
        slices = _draw_slices(labelled, self.shard_tiles, np.random.default_rng(seed))
        samples = list(self._augmented(labelled, slices, seed))
        tiles, labels = (torch.from_numpy(np.stack([s[key] for s in samples])) for key in ("image", "label"))
        tensors = {
            "tiles": (255 * tiles).round().byte(),
            "labels": labels[:, 0].to(torch.uint8 if len(labelled.members) <= 256 else torch.int16),
            "members": torch.tensor(labelled.members),
            "known": torch.tensor(labelled.known[slices]),
        }
        if self.encoder:
            device = torch.device(self.device)
            with torch.inference_mode(), torch.autocast(device.type, self.dtype, self.dtype != torch.float32):
                tensors["features"] = self.encoder(tiles.to(device)).permute(0, 2, 3, 1).half()
        if self.teachers:
            tensors["taught"] = as_taught(self.teachers.logits(tiles))
        write_shard(path, tensors)

    @cached_property
    def encoder(self) -> Encoder | None:
        pixels = self.preprocessing.backbone_pixels
        return shared_encoder(self.backbone, pixels, self.device) if self.backbone else None

    def _augmented(self, labelled: LabelledScan, slices: list[int], seed: int) -> Iterator[Sample]:
        view = AxialView.of(labelled.scan, self.preprocessing.planes)
        canvas = Canvas.of(view, self.preprocessing)
        transform = training_transforms(self.preprocessing, self.augmentation, warp=bool(self.backbone))
        transform.set_random_state(seed)
        bender, random = self._bender(canvas, labelled), np.random.default_rng([seed, 1])
        for z, repeats in groupby(slices):
            around = canvas.around(z)
            sample = {
                "image": as_channels([canvas.image(view.slice(at)) for at in around]),
                "label": as_channels([canvas.labels(labelled.labels[at]) for at in around]),
            }
            for _ in repeats:
                yield transform(
                    bender.sample(z, random) if bender and random.random() < BENT_SHARE else sample
                )

    def _bender(self, canvas: Canvas, labelled: LabelledScan) -> Bender | None:
        """On a slice that they learned by heart, teachers would only repeat its labels."""
        is_evenly_known = (labelled.known == labelled.known[0]).all()  # a sheet crosses several slices
        if self.teachers and canvas.view.slice_mm and len(set(canvas.around(0))) > 1 and is_evenly_known:
            return Bender(canvas, labelled.labels, canvas.view.slice_mm)
        return None


def _draw_slices(labelled: LabelledScan, count: int, random: np.random.Generator) -> list[int]:
    """Evenly spread, and denser where the rarer labels are. Slices without any teach absence."""
    present = labelled.areas() > 0
    weights = (labelled.known | present).any(axis=1).astype(float)
    if present.any():
        shares = present[:, present.any(axis=0)]
        weights += LABELLED_WEIGHT * weights.sum() * (shares / shares.sum(axis=0)).mean(axis=1)
    marks = (np.arange(count) + random.random()) / count * weights.sum()
    return np.minimum(np.searchsorted(weights.cumsum(), marks, side="right"), len(weights) - 1).tolist()
