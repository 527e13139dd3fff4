"""Favouring the answers that were given about the most alike training pictures."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

SIZE = 128
ANSWERS_A_PICTURE = 12
SHARPNESS = 22.0
WEIGHT = 0.6
FLOOR = 1e-3


class Recall(nn.Module):
    """Keeps a short vector and the answers of each training picture.

    A diagnosis that training saw once or twice is too rare for the network to learn, but not to look up.
    """

    axes: Tensor
    keys: Tensor
    answers: Tensor

    def __init__(self, summary_size: int, pictures: int) -> None:
        super().__init__()
        self.register_buffer("axes", torch.zeros(summary_size, SIZE))
        self.register_buffer("keys", torch.zeros(pictures, SIZE))
        self.register_buffer("answers", torch.full((pictures, ANSWERS_A_PICTURE), -1, dtype=torch.int32))

    def fill(self, summaries: Tensor, answers: Sequence[Sequence[int]]) -> None:
        _, strengths, axes = torch.svd_lowrank(summaries, min(2 * SIZE, *summaries.shape))
        whitening = (axes * strengths[0] / (strengths + 1e-3 * strengths[0]))[:, :SIZE]
        self.axes[:, : whitening.shape[1]] = whitening
        self.keys.copy_(self._keys_of(summaries))
        for row, numbers in zip(self.answers, answers, strict=True):
            kept = numbers[:ANSWERS_A_PICTURE]
            row[: len(kept)] = torch.tensor(kept)

    def forward(self, summaries: Tensor, answers: int) -> Tensor:
        """A factor for each answer's probability, [pictures, answers]."""
        with torch.autocast(summaries.device.type, enabled=False):
            weights = (SHARPNESS * self._keys_of(summaries) @ self.keys.T).softmax(dim=1)
        pictures, places = (self.answers >= 0).nonzero().T
        votes = weights.new_zeros(len(weights), answers)
        return (votes.index_add_(1, self.answers[pictures, places], weights[:, pictures]) + FLOOR) ** WEIGHT

    def _keys_of(self, summaries: Tensor) -> Tensor:
        return functional.normalize(summaries @ self.axes, dim=1)
