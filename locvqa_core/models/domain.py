"""How far a tile is from those that the model was trained on."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from locvqa_core.transforms.tiles import AIR

RIDGE = 0.01
TONES = 16
TONE_STRIDE = 4


class DomainCheck(nn.Module):
    """The Mahalanobis distance of a tile's descriptor. Only a mean and a covariance are kept, no image."""

    mean: Tensor
    whitening: Tensor

    def __init__(self, mean: Tensor, whitening: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("whitening", whitening)

    @classmethod
    def fit(cls, *parts: Tensor) -> "DomainCheck":
        """For descriptors that are these side by side. Each part counts alike, however few its numbers."""
        descriptors = torch.cat(parts, dim=1)
        weights = [(descriptors.shape[1] / len(parts) / part.shape[1]) ** 0.5 for part in parts]
        blocks = [weight * _whitening(part) for weight, part in zip(weights, parts, strict=True)]
        return cls(descriptors.mean(dim=0), torch.block_diag(*blocks).float())

    def forward(self, descriptors: Tensor) -> Tensor:
        return ((descriptors - self.mean) @ self.whitening).square().mean(dim=1).sqrt()


def _whitening(descriptors: Tensor) -> Tensor:
    spread = descriptors.double().std(dim=0).clamp(min=1e-6)
    variances, axes = torch.linalg.eigh(torch.cov((descriptors / spread).T))
    return axes / (variances + RIDGE).sqrt() / spread[:, None]


def describe(features: Tensor, tiles: Tensor) -> Tensor:
    """Early features, averaged over the body: [n, channels].

    A class token would not do: it sees an abdomen, and barely whether that is CT or MR.
    """
    body = (tiles.amax(dim=1, keepdim=True) > AIR).float()
    stride = math.ceil(int(tiles.shape[-1]) / int(features.shape[-1]))
    weights = functional.avg_pool2d(body, stride, ceil_mode=True) + 1e-6
    return (features.float() * weights).sum(dim=(2, 3)) / weights.sum(dim=(2, 3))


def describe_tones(tiles: Tensor) -> Tensor:
    """The logarithm of a smooth histogram of the body's pixels in the middle channel: [n, TONES]."""
    middle = int(tiles.shape[1]) // 2
    sample = tiles[:, middle : middle + 1, ::TONE_STRIDE, ::TONE_STRIDE].float()
    tones = torch.arange(TONES, device=tiles.device)[:, None, None]
    nearness = (1 - (sample * (TONES - 1) - tones).abs()).clamp(min=0)
    return (describe(nearness * nearness, tiles) + 1e-5).log()
