"""Filling the feature cache, and learning the model's domain from it."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from locvqa_core.datasets.cases import Case
from locvqa_core.datasets.features import SHARD_TILES, FeatureCache, read_tensor
from locvqa_core.models.card import Domain
from locvqa_core.models.domain import DomainCheck, describe

DOMAIN_SHARDS = 250
LEAST_EXTENT_SHARE = 0.6
REFORMAT_LIMIT_MM = 4.0


def fill_cache(cache: FeatureCache, cases: Sequence[Case], tiles: int, deadline: float) -> list[Path]:
    """Takes the cases in turn, so that a run short of time has a little of each. Cached shards are free."""
    draws = math.ceil(tiles / SHARD_TILES / len(cases))
    shards: list[Path] = []
    wanted = [(case, draw) for draw in range(draws) for case in cases]
    for case, draw in tqdm(wanted, desc="Caching features", unit="shard", mininterval=1):
        path = cache.path(case, draw)
        if not path.exists() and (not shards or time.monotonic() < deadline):
            cache.build(case, draw)
        if path.exists():
            shards.append(path)
    if len(shards) < len(wanted):
        print(
            f"There was time for {len(shards) * SHARD_TILES} of {len(wanted) * SHARD_TILES} tiles.",
            flush=True,
        )
    return shards


def learn_domain(shards: Sequence[Path], modality: str, blocks: int) -> tuple[Domain, DomainCheck]:
    """The limits on distance are left open; calibration sets them."""
    descriptors = [
        describe(read_tensor(shard, "features").permute(0, 3, 1, 2), read_tensor(shard, "tiles"), blocks)
        for shard in shards[:DOMAIN_SHARDS]
    ]
    extent_mm, pixel_mm = (
        np.array([read_tensor(s, name).numpy() for s in shards]) for name in ("extent_mm", "pixel_mm")
    )
    domain = Domain(
        modality=modality,
        min_extent_mm=round(LEAST_EXTENT_SHARE * extent_mm.min()),
        max_pixel_mm=round(max(REFORMAT_LIMIT_MM, 1.5 * pixel_mm.max()), 1),
    )
    return domain, DomainCheck.fit(torch.cat(descriptors))
