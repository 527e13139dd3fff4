"""A fit that takes a moment: one convolution, on one shard of noise."""

import math

import torch

from locvqa_core.datasets.shards import write_shard
from locvqa_core.datasets.tiles import LabelledTiles
from locvqa_core.models.device import Device
from locvqa_core.training.budget import Budget
from locvqa_core.training.config import Config
from locvqa_core.training.fit import fit
from locvqa_core.training.processes import Processes
from locvqa_core.training.workspace import Workspace

TILES = 16


class Speck(torch.nn.Conv2d):
    """Calls `watch` with itself and its tiles before each step."""

    def __init__(self, watch=None):
        super().__init__(1, 1, 2, stride=2)
        self.watch = watch

    def forward(self, features, tiles):
        if self.watch:
            self.watch(self, tiles)
        return super().forward(tiles)


def fit_speck(folder, speck, steps, processes=None, deadline=math.inf, dtype=torch.float32, **settings):
    processes, config, shard = processes or Processes("cpu"), Config(**settings), folder / "tiles.safetensors"
    tiles = torch.randint(256, (TILES, 1, 16, 16), dtype=torch.uint8)
    tensors = {
        "features": torch.zeros(TILES, 4, 4, 1),
        "tiles": tiles,
        "labels": (tiles[:, 0] > 127).byte(),
        "members": torch.tensor([[False], [True]]),
        "known": torch.ones(TILES, 1, dtype=torch.bool),
    }
    write_shard(shard, tensors)
    workspace = Workspace(
        "run", Budget(), Device(processes.device, ""), dtype, folder, folder, folder, processes
    )
    return fit(
        speck, LabelledTiles([shard], TILES, 1), steps * config.batch_size, config, workspace, deadline
    )
