"""How far a tile is from those that the model was trained on."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from locvqa_core.transforms.tiles import AIR

RIDGE = 0.01


class DomainCheck(nn.Module):
    """The Mahalanobis distance of a tile's descriptor. Only a mean and a covariance are kept, no image."""

    mean: Tensor
    whitening: Tensor

    def __init__(self, mean: Tensor, whitening: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("whitening", whitening)

    @classmethod
    def fit(cls, descriptors: Tensor) -> "DomainCheck":
        spread = descriptors.double().std(dim=0).clamp(min=1e-6)
        variances, axes = torch.linalg.eigh(torch.cov((descriptors / spread).T))
        whitening = axes / (variances + RIDGE).sqrt() / spread[:, None]
        return cls(descriptors.mean(dim=0), whitening.float())

    def forward(self, descriptors: Tensor) -> Tensor:
        return ((descriptors - self.mean) @ self.whitening).square().mean(dim=1).sqrt()


def describe(stages: Sequence[Tensor], tiles: Tensor) -> Tensor:
    """Early features, averaged over the body: [n, the stages' channels].

    A class token would not do: it sees an abdomen, and barely whether that is CT or MR.
    """
    body = (tiles.amax(dim=1, keepdim=True) > AIR).float()
    means = []
    for stage in stages:
        stride = math.ceil(int(tiles.shape[-1]) / int(stage.shape[-1]))
        weights = functional.avg_pool2d(body, stride, ceil_mode=True) + 1e-6
        means.append((stage.float() * weights).sum(dim=(2, 3)) / weights.sum(dim=(2, 3)))
    return torch.cat(means, dim=1)
