"""How far a tile is from those that the model was trained on."""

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


def describe(features: Tensor, tiles: Tensor, blocks: int) -> Tensor:
    """The earliest block's features, averaged over the body: [n, channels / blocks].

    The class token would not do: it sees an abdomen, and barely whether that is CT or MR.
    """
    early = features[:, : features.shape[1] // blocks].float()
    body = (tiles.amax(dim=1, keepdim=True) > AIR).float()
    body = functional.adaptive_avg_pool2d(body, (early.shape[2], early.shape[3])) + 1e-6
    return (early * body).sum(dim=(2, 3)) / body.sum(dim=(2, 3))
