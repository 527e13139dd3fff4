"""Filling the feature cache, and learning the model's domain from it."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from locvqa_core.datasets.features import Example, FeatureCache
from locvqa_core.datasets.shards import read_tensor
from locvqa_core.models.backbone import Encoder
from locvqa_core.models.domain import DomainCheck, describe
from locvqa_core.models.unet import UNet

DOMAIN_SHARDS = 250
LEAST_DOMAIN_TILES = 300
UNET_TILE_STEP = 2  # its features are not cached


def fill_cache(
    cache: FeatureCache, examples: Sequence[Example], tiles: int, deadline: float
) -> dict[Path, int]:
    """Each shard with its example's position. Cached shards are free.

    Takes the examples in turn, so that a run short of time has a little of each.
    """
    draws = math.ceil(tiles / cache.shard_tiles / len(examples))
    shards: dict[Path, int] = {}
    order = sorted(range(len(examples)), key=lambda at: examples[at].content)  # not site by site
    wanted = [(at, draw) for draw in range(draws) for at in order]
    for at, draw in tqdm(wanted, desc="Caching features", unit="shard", mininterval=1):
        path = cache.path(examples[at], draw)
        if not path.exists() and (not shards or time.monotonic() < deadline):
            cache.build(examples[at], draw)
        if path.exists():
            shards[path] = at
    if time.monotonic() > deadline and len(shards) < len(wanted):
        made, planned = (len(each) * cache.shard_tiles for each in (shards, wanted))
        print(f"There was time for {made} of {planned} tiles.", flush=True)
    return shards


@torch.inference_mode()
def learn_domain(
    shards: Sequence[Path], network: Encoder | UNet, has_context: bool, deadline: float
) -> DomainCheck:
    """A U-Net must look at each tile again, so it sees fewer where time is short."""
    described, tiles = [], 0
    for shard in shards[:DOMAIN_SHARDS]:
        described.append(_descriptors(shard, network, has_context))
        tiles += len(described[-1][0])
        if isinstance(network, UNet) and tiles >= LEAST_DOMAIN_TILES and time.monotonic() > deadline:
            break
    return DomainCheck.fit(*map(torch.cat, zip(*described, strict=True)))


def _descriptors(shard: Path, network: Encoder | UNet, has_context: bool) -> tuple[Tensor, ...]:
    tiles = read_tensor(shard, "tiles") / 255
    if isinstance(network, Encoder):
        return (describe(network.earliest(read_tensor(shard, "features").permute(0, 3, 1, 2)), tiles),)
    tiles = tiles[::UNET_TILE_STEP]
    if has_context:  # a lone slice must be familiar too
        tiles[::3] = tiles[::3, 1:2].clone()
    return network.describe(network.encode(tiles), tiles)
