"""Augmentation that works on cached features. Without it the decoder learns its few patients by heart."""

import torch
from torch import Tensor

PASTE_PROBABILITY = 0.7
FEATURE_DROPOUT = 0.3


def mix(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Paste a rectangle of another tile into most tiles (CutMix), then drop feature channels."""
    count, _, patches, _ = batch["features"].shape
    pasted = torch.zeros(count, 1, patches, patches, dtype=torch.bool)
    for mask in pasted:
        if torch.rand(()) < PASTE_PROBABILITY:
            mask[0, _span(patches), _span(patches)] = True
    pasted = pasted.to(batch["features"].device)
    pixels = batch["tiles"].shape[-1] // patches
    fine = pasted.repeat_interleave(pixels, dim=2).repeat_interleave(pixels, dim=3)
    features = _paste(batch["features"].float(), pasted)
    return {
        "features": torch.nn.functional.dropout2d(features, FEATURE_DROPOUT),
        "tiles": _paste(batch["tiles"].float(), fine),
        "labels": _paste(batch["labels"], fine[:, 0]),
    }


def _paste(values: Tensor, where: Tensor) -> Tensor:
    return torch.where(where, values.roll(1, dims=0), values)


def _span(patches: int) -> slice:
    """Up to half the tile, away from its rim, which is mostly air."""
    rim, length = patches // 8, int(torch.randint(1 + patches // 8, patches // 2 + 1, ()))
    start = int(torch.randint(rim, patches - rim - length + 1, ()))
    return slice(start, start + length)
