"""Cached tiles with what the decoder should make of them: labels, or answers about regions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from locvqa_core.datasets.shards import as_logits, read_tile
from locvqa_core.models.decoder import STRIDE
from locvqa_core.transforms.redrawing import reshade, vary_neighbours, warp

ASKED_PER_TILE = 24


class LabelledTiles(torch.utils.data.Dataset):
    """Each has "features" [h, w, channels], "tiles" uint8, and "cover" and "known" [row, column, concepts].

    "cover" counts the tile pixels within each glimpse pixel that a concept fills.
    With `detail`, a random part of the tile is given, so that a step costs no more than without.
    """

    def __init__(self, shards: Sequence[Path], shard_tiles: int, detail: int) -> None:
        self.shards, self.shard_tiles, self.detail = shards, shard_tiles, detail

    def __len__(self) -> int:
        return len(self.shards) * self.shard_tiles

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        shard, row = divmod(index, self.shard_tiles)
        tile = read_tile(self.shards[shard], row)
        features, image, labels = tile["features"], tile["tiles"], tile["labels"]
        if self.detail > 1:
            patches, pixels = _part(labels, len(features), 2 * -(-len(features) // (2 * self.detail)))
            features, image, labels = features[patches], image[:, *pixels], labels[pixels]
        return {"features": features, "tiles": image, **_targets(tile, labels)}


class RedrawnTiles(LabelledTiles):
    """For the U-Net: whole tiles without "features", warped and shaded anew each time.

    "taught" [concepts, row, column] holds the teachers' logits, if there are teachers.
    """

    def __init__(self, shards: Sequence[Path], shard_tiles: int, has_context: bool) -> None:
        super().__init__(shards, shard_tiles, detail=1)
        self.has_context = has_context

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        shard, row = divmod(index, self.shard_tiles)
        tile = read_tile(self.shards[shard], row)
        maps = [tile["taught"].float()] if "taught" in tile else []
        image, labels, *maps = warp(tile["tiles"] / 255, tile["labels"], *maps)
        image = reshade(vary_neighbours(image) if self.has_context else image)
        taught = {"taught": as_logits(maps[0])} if maps else {}
        return {"tiles": 255 * image, **_targets(tile, labels), **taught}


def _targets(tile: dict[str, Tensor], labels: Tensor) -> dict[str, Tensor]:
    members, codes = tile["members"].numpy().view(np.uint8), labels.numpy()
    corners = np.ndindex(STRIDE, STRIDE)
    cover = torch.from_numpy(
        np.sum([members.take(codes[r::STRIDE, c::STRIDE], 0) for r, c in corners], 0, np.uint8)
    )
    return {"cover": cover, "known": tile["known"] | (cover > 0)}


def _part(labels: Tensor, patches: int, kept: int) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """A square in patches and in pixels. Half of them hold a label, any kind as likely as another."""
    patch_pixels = len(labels) // patches
    start = torch.randint(patches - kept + 1, (2,))
    codes = torch.bincount(labels.flatten())[1:].nonzero() + 1
    if len(codes) and torch.rand(()) < 0.5:
        places = (labels == codes[torch.randint(len(codes), ())]).nonzero()
        inside = places[torch.randint(len(places), ())] // patch_pixels
        start = (inside - torch.randint(kept, (2,))).clamp(0, patches - kept)
    return (
        tuple(slice(at, at + kept) for at in start.tolist()),
        tuple(slice(at * patch_pixels, (at + kept) * patch_pixels) for at in start.tolist()),
    )


class AnsweredTiles(torch.utils.data.Dataset):
    """A shard's labels are its questions' regions; `answers` gives each one's concept and truth.

    Each tile has "negative" [row, column, concepts], where an answer was "no", and some of its questions:
    "regions" [questions, row, column], "concepts", "truths" and "asked", which is false for padding.
    """

    def __init__(
        self, shards: Sequence[Path], shard_tiles: int, answers: Sequence[np.ndarray], concepts: int
    ) -> None:
        self.shards, self.shard_tiles, self.answers, self.concepts = shards, shard_tiles, answers, concepts

    def __len__(self) -> int:
        return len(self.shards) * self.shard_tiles

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        shard, row = divmod(index, self.shard_tiles)
        tile = read_tile(self.shards[shard], row)
        concepts, truths = self.answers[shard].T
        members, codes = tile["members"].numpy(), tile["labels"].numpy()[::STRIDE, ::STRIDE]
        denied = members @ ((concepts[:, None] == np.arange(self.concepts)) & (truths == 0)[:, None])
        chosen = np.resize(torch.randperm(len(concepts)).numpy(), ASKED_PER_TILE)
        regions = members[:, chosen].T.take(codes, axis=1)
        targets = {
            "negative": denied.take(codes, axis=0),
            "regions": regions,
            "concepts": concepts[chosen],
            "truths": truths[chosen].astype(np.float32),
            "asked": regions.any(axis=(1, 2)) & (np.arange(ASKED_PER_TILE) < len(concepts)),
        }
        return {"features": tile["features"], "tiles": tile["tiles"]} | {
            name: torch.from_numpy(each) for name, each in targets.items()
        }


def collate(samples: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """Channels come first in shape and stay last in memory, which the CPU's convolutions prefer."""
    batch = torch.utils.data.default_collate(samples)
    last = {"features", "cover", "known", "negative"}
    return {name: each.permute(0, 3, 1, 2) if name in last else each for name, each in batch.items()}
