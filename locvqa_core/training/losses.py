"""What the glimpses are trained to be. Logits are [n, concepts, h, w]; datasets/tiles.py has the rest."""

import torch
from torch import Tensor
from torch.nn import functional

from locvqa_core.models.decoder import STRIDE
from locvqa_core.models.network import compete

CELLS = (4, 4, 7)  # pooled in turn: regions of 4, 16 and 112 glimpse pixels a side
REGION_WEIGHTS = (2.0, 0.5, 0.1)
NEVER = -30.0  # a logit that costs nothing where the target is 0
TAUGHT_LOGITS = (-14.0, 8.0)
FAINT_LOGIT = -4.0


def glimpse_loss(logits: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """Where a concept is not known, whatever the decoder says of it is left out."""
    cover = batch["cover"] / STRIDE**2  # a share, which places edges between pixels
    logits = torch.where(batch["known"], logits, NEVER)
    pixels = functional.binary_cross_entropy_with_logits(logits, cover)
    return 10 * pixels + _dice(logits.sigmoid(), cover) + _region_answers(logits, cover)


def pupil_loss(logits: Tensor, taught: Tensor) -> Tensor:
    """The distance from the teachers' logits, pixel by pixel and as the peaks of small regions."""
    logits, (row, column) = compete(logits), torch.randint(CELLS[0], (2,)).tolist()
    peaks = (functional.max_pool2d(each[..., row:, column:], CELLS[0]) for each in (logits, taught))
    return (_distance(logits, taught) + _distance(*peaks)) / 2


def _distance(logits: Tensor, taught: Tensor) -> Tensor:
    """Where either sees anything at all. How surely they deny the rest decides no answer."""
    taught = taught.clamp(*TAUGHT_LOGITS)
    weights = ((torch.maximum(logits.detach(), taught) - FAINT_LOGIT) / 1.5).sigmoid()
    distances = functional.smooth_l1_loss(logits, taught, reduction="none", beta=2)
    return (weights * distances).sum() / weights.sum()


def answer_loss(logits: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """Each region's maximum must give its answer, and every pixel of a "no" region must say no."""
    own = logits[torch.arange(len(logits), device=logits.device)[:, None], batch["concepts"]]
    inside = torch.where(batch["regions"], own, NEVER).flatten(2)
    # The value is the maximum. Its gradient is the soft maximum's, or one pixel alone would learn.
    soft = inside.logsumexp(dim=2)
    peaks = soft + (inside.amax(dim=2) - soft).detach()
    regions = functional.binary_cross_entropy_with_logits(peaks, batch["truths"], reduction="none")
    pixels = functional.softplus(logits) * batch["negative"]
    asked, negative = (batch[name].sum().clamp(min=1) for name in ("asked", "negative"))
    return (regions * batch["asked"]).sum() / asked + pixels.sum() / negative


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
