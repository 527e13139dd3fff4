"""What the glimpses are trained to be."""

import torch
from torch import Tensor
from torch.nn import functional

from locvqa_core.models.decoder import STRIDE

CELLS = (4, 4, 7)  # pooled in turn: regions of 4, 16 and 112 glimpse pixels a side
REGION_WEIGHTS = (2.0, 0.5, 0.1)


def glimpse_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """logits [n, concepts, h, w] against a label map [n, 2h, 2w]."""
    cover = _cover(labels, logits.shape[1])
    pixels = functional.binary_cross_entropy_with_logits(logits, cover)
    return 10 * pixels + _dice(logits.sigmoid(), cover) + _region_answers(logits, cover)


def _cover(labels: Tensor, concepts: int) -> Tensor:
    """The share of each glimpse pixel that each concept fills, which places edges between pixels."""
    parts = functional.pixel_unshuffle(labels[:, None], STRIDE).permute(0, 2, 3, 1).long()
    cover = torch.zeros(*parts.shape[:3], concepts + 1, device=labels.device)
    cover.scatter_add_(3, parts, torch.full(parts.shape, 1 / STRIDE**2, device=labels.device))
    return cover[..., 1:].contiguous().permute(0, 3, 1, 2)


def _dice(probabilities: Tensor, cover: Tensor) -> Tensor:
    """Over the concepts present. Counting absent ones rewards never predicting a small structure."""
    overlap, predicted, true = (
        each.sum(dim=(0, 2, 3)) for each in (probabilities * cover, probabilities, cover)
    )
    present = true > 0
    return ((1 - 2 * overlap / (predicted + true + 1e-3)) * present).sum() / present.sum().clamp(min=1)


def _region_answers(logits: Tensor, cover: Tensor) -> Tensor:
    """ "Is there X in this square?", pooled as the engine pools, up to the whole tile."""
    loss = logits.new_zeros(())
    for cell, weight in zip(CELLS, REGION_WEIGHTS, strict=True):
        logits, cover = (functional.max_pool2d(each, cell, ceil_mode=True) for each in (logits, cover))
        loss = loss + weight * functional.binary_cross_entropy_with_logits(logits, (cover > 0).float())
    return loss
