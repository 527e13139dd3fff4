"""Augmentation that works on cached features. Without it the decoder learns its few patients by heart."""

import torch
from torch import Tensor

PASTE_PROBABILITY = 0.7
FEATURE_DROPOUT = 0.3


def mix(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Paste a rectangle of another tile into most tiles (CutMix). All tensors are [n, any, side, side]."""
    count, _, patches, _ = batch["features"].shape
    mixed = {name: values.clone() for name, values in batch.items()}
    for tile in range(count):
        if torch.rand(()) < PASTE_PROBABILITY:
            spans = _span(patches), _span(patches)
            for name, values in batch.items():
                scale = values.shape[-1] // patches
                rows, columns = (slice(scale * start, scale * stop) for start, stop in spans)
                mixed[name][tile, :, rows, columns] = values[tile - 1, :, rows, columns]
    return mixed


def drop_channels(features: Tensor) -> Tensor:
    return torch.nn.functional.dropout2d(features.float(), FEATURE_DROPOUT)


def _span(patches: int) -> tuple[int, int]:
    """Up to half the tile, away from its rim, which is mostly air."""
    rim, length = patches // 8, int(torch.randint(1 + patches // 8, patches // 2 + 1, ()))
    start = int(torch.randint(rim, patches - rim - length + 1, ()))
    return start, start + length
