"""Feeding each process its share of every batch."""

import math
from itertools import islice

import torch
from lightning.pytorch.utilities import suggested_max_num_workers
from torch.utils.data import DataLoader, RandomSampler

from locvqa_core.datasets.tiles import AnsweredTiles, LabelledTiles, collate
from locvqa_core.training.processes import Processes

LEAST_SHARE = 2  # tiles are mixed with each other
MOST_WORKERS = 12


def whole_batch_size(wanted: int, processes: Processes) -> int:
    """The batch is divided among the processes, so that their number does not change what is learned."""
    return processes.count * max(LEAST_SHARE, math.ceil(wanted / processes.count))


def batches(
    tiles: LabelledTiles | AnsweredTiles, draws: int, batch_size: int, seed: int, processes: Processes
) -> DataLoader:
    """Shuffled passes over the tiles, in whole batches. All processes must give the same seed."""
    draws = batch_size * math.ceil(draws / batch_size)
    order = RandomSampler(tiles, num_samples=draws, generator=torch.Generator().manual_seed(seed))
    return DataLoader(
        tiles,
        batch_size // processes.count,
        sampler=islice(order, processes.rank, None, processes.count),
        collate_fn=collate,
        num_workers=loader_workers(processes),
        pin_memory=processes.device != "cpu",
    )


def loader_workers(processes: Processes) -> int:
    """On a CPU they would only take cores from the network."""
    if processes.device == "cpu":
        return 0
    return min(MOST_WORKERS, suggested_max_num_workers(processes.on_each_machine))
