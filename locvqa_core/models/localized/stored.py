"""A localized-attention model's weights, as its folder stores them."""

import numpy as np
import torch
from torch import Tensor

from locvqa_core.models.domain import DomainCheck
from locvqa_core.models.folder import Model
from locvqa_core.models.localized.card import LocalizedCard
from locvqa_core.models.localized.network import LocalizedNetwork
from locvqa_core.models.restoring import restored

DESCRIPTOR_SIZE = 512


class _Parts(torch.nn.Module):
    def __init__(self, network: LocalizedNetwork, domain: DomainCheck) -> None:
        super().__init__()
        self.network, self.domain = network, domain


def describe(features: Tensor) -> Tensor:
    """One picture's features [cells, channels] -> what the domain check judges it by."""
    return features.float().mean(dim=0).view(DESCRIPTOR_SIZE, -1).sum(dim=1).sqrt()


def own_weights(network: LocalizedNetwork, domain: DomainCheck) -> dict[str, np.ndarray]:
    return {
        name: each.cpu().contiguous().numpy() for name, each in _Parts(network, domain).state_dict().items()
    }


def restore(model: Model[LocalizedCard], device: str) -> tuple[LocalizedNetwork, DomainCheck]:
    parts = restored(
        lambda: _Parts(LocalizedNetwork(model.card), _empty_domain()), model.weights, model.card.name
    )
    parts.to(device)
    return parts.network, parts.domain


def _empty_domain() -> DomainCheck:
    return DomainCheck(torch.empty(DESCRIPTOR_SIZE), torch.empty(DESCRIPTOR_SIZE, DESCRIPTOR_SIZE))
