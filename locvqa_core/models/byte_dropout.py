"""Dropout for the papers' networks, which are small beside their inputs."""

import torch
from torch import Tensor, nn


class ByteDropout(nn.Module):
    """Dropout at the nearest 1/256, from random bytes. PyTorch's own would take most of a step on a CPU."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.threshold = round(256 * rate)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.threshold:
            return values
        words = torch.empty(-(-values.numel() // 8), dtype=torch.int64, device=values.device)
        draws = words.random_(-(2**63), None).view(torch.uint8)[: values.numel()].view(values.shape)
        kept = draws.ge_(self.threshold).to(values.dtype)
        return values * kept.mul_(256 / (256 - self.threshold))
