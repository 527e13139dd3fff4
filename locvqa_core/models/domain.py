"""How far a tile is from those that the model was trained on."""

import torch
from torch import Tensor, nn
from torch.nn import functional

NEIGHBOURS = 3


class DomainCheck(nn.Module):
    """`prototypes` are cluster centres of the training tiles' descriptors; no single image is kept."""

    prototypes: Tensor

    def __init__(self, prototypes: Tensor) -> None:
        super().__init__()
        self.register_buffer("prototypes", prototypes.float())

    def forward(self, class_tokens: Tensor) -> Tensor:
        similarity = functional.normalize(class_tokens.float()) @ functional.normalize(self.prototypes).T
        return 1 - torch.topk(similarity, min(NEIGHBOURS, len(self.prototypes))).values.mean(dim=1)
