"""Augmentation that works on a whole batch. Without it the decoder learns its few patients by heart."""

import torch
from torch import Tensor

PASTE_PROBABILITY = 0.7
FEATURE_DROPOUT = 0.3
CROP_SEVENTHS = (4, 5, 5, 7), (5, 6, 7)  # of the rows and the columns: bodies are wider than deep


def mix(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Paste a rectangle of another tile into most tiles (CutMix). All tensors are [n, any, side, side]."""
    count, patches = len(batch["tiles"]), min(values.shape[-1] for values in batch.values())
    mixed = {name: values.clone() for name, values in batch.items()}
    for tile in range(count):
        if torch.rand(()) < PASTE_PROBABILITY:
            spans = _span(patches), _span(patches)
            for name, values in batch.items():
                scale = values.shape[-1] // patches
                rows, columns = (slice(scale * start, scale * stop) for start, stop in spans)
                mixed[name][tile, :, rows, columns] = values[tile - 1, :, rows, columns]
    return mixed


def crop(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """The middle of most batches, since the rim costs the U-Net as much and is mostly air."""
    unit = batch["cover"].shape[-1] // 7
    kept = [unit * choices[int(torch.randint(len(choices), ()))] for choices in CROP_SEVENTHS]
    cropped = {}
    for name, values in batch.items():
        scale = values.shape[-1] // (7 * unit)
        rows, columns = (slice(scale * (7 * unit - n) // 2, scale * (7 * unit + n) // 2) for n in kept)
        cropped[name] = values[..., rows, columns]
    return cropped


def drop_channels(features: Tensor) -> Tensor:
    return torch.nn.functional.dropout2d(features.float(), FEATURE_DROPOUT)


def _span(patches: int) -> tuple[int, int]:
    """Up to half the tile, away from its rim, which is mostly air."""
    rim, length = patches // 8, int(torch.randint(1 + patches // 8, patches // 2 + 1, ()))
    start = int(torch.randint(rim, patches - rim - length + 1, ()))
    return start, start + length
