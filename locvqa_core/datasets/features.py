"""The on-disk cache of augmented tiles and their frozen features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from locvqa_core.datasets.cases import Case
from locvqa_core.files import digest, replacing
from locvqa_core.models.backbone import Encoder
from locvqa_core.models.card import Backbone
from locvqa_core.transforms.augmentation import training_transforms
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.preprocessing import Canvas, Preprocessing

SHARD_TILES = 20
RECIPE = 2  # raise it when sampling, preprocessing or augmentation code changes what a shard holds


@dataclass
class FeatureCache:
    """A shard is one draw of tiles from one case. It is named by all that decides its content."""

    folder: Path
    backbone: Backbone
    preprocessing: Preprocessing
    device: str
    dtype: torch.dtype

    def path(self, case: Case, draw: int) -> Path:
        recipe = RECIPE, self.backbone.model_dump_json(), self.preprocessing.model_dump_json()
        return self.folder / f"{digest(case.content, draw, *recipe)}.safetensors"

    def build(self, case: Case, draw: int) -> None:
        path = self.path(case, draw)
        seed = int(path.stem[:8], 16)
        labelled = case.read()
        view = AxialView.of(labelled.scan)
        canvas = Canvas.of(view, self.preprocessing)
        transform = training_transforms(self.preprocessing).set_random_state(seed)
        samples = [
            transform({"canvas": canvas, "image": view.slice(z), "label": labelled.labels[z]})
            for z in _draw_slices(labelled.labels, np.random.default_rng(seed))
        ]
        tiles, labels = (torch.from_numpy(np.stack([s[key] for s in samples])) for key in ("image", "label"))
        with torch.inference_mode(), torch.autocast(self.device, self.dtype, self.dtype != torch.float32):
            features = self._encoder(tiles.to(self.device))
        tensors = {
            "features": features.permute(0, 2, 3, 1).half(),
            "tiles": tiles.half(),
            "labels": labels[:, 0].byte(),
            "pixel_mm": torch.tensor(view.pixel_mm),
            "extent_mm": torch.tensor(np.multiply(view.shape[1:], np.asarray(view.pixel_mm))),
        }
        with replacing(path) as scratch:
            save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, scratch)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.backbone, self.preprocessing.tile_pixels).to(self.device)


class CachedTiles(torch.utils.data.Dataset):
    """Reads one tile at a time, so that memory does not grow with the data."""

    def __init__(self, shards: Sequence[Path]) -> None:
        self.shards = shards

    def __len__(self) -> int:
        return len(self.shards) * SHARD_TILES

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        shard, row = divmod(index, SHARD_TILES)
        with safe_open(self.shards[shard], "pt") as file:
            return {name: file.get_slice(name)[row] for name in ("features", "tiles", "labels")}


def read_tensor(shard: Path, name: str) -> Tensor:
    with safe_open(shard, "pt") as file:
        return file.get_tensor(name)


def _draw_slices(labels: np.ndarray, random: np.random.Generator) -> list[int]:
    """Evenly spread, and denser where the labels are. Slices without any teach what absence looks like."""
    weights = np.cumsum(np.where(labels.any(axis=(1, 2)), 2.5, 1.0))
    marks = (np.arange(SHARD_TILES) + random.random()) / SHARD_TILES * weights[-1]
    return np.searchsorted(weights, marks).tolist()
