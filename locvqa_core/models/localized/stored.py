"""A localized-attention model's weights, as its folder stores them."""

import numpy as np
import torch
from torch import Tensor

from locvqa_core.errors import InputError
from locvqa_core.models.domain import DomainCheck
from locvqa_core.models.folder import Model
from locvqa_core.models.localized.card import LocalizedCard
from locvqa_core.models.localized.network import LocalizedNetwork

DESCRIPTOR_SIZE = 512


def describe(features: Tensor) -> Tensor:
    """One picture's features [cells, channels] -> what the domain check judges it by."""
    return features.float().mean(dim=0).view(DESCRIPTOR_SIZE, -1).sum(dim=1).sqrt()


def own_weights(network: LocalizedNetwork, domain: DomainCheck) -> dict[str, np.ndarray]:
    parts = torch.nn.ModuleDict({"network": network, "domain": domain})
    return {name: tensor.cpu().contiguous().numpy() for name, tensor in parts.state_dict().items()}


def restore(model: Model[LocalizedCard], device: str) -> tuple[LocalizedNetwork, DomainCheck]:
    network = LocalizedNetwork(model.card)
    domain = DomainCheck(torch.empty(DESCRIPTOR_SIZE), torch.empty(DESCRIPTOR_SIZE, DESCRIPTOR_SIZE))
    parts = torch.nn.ModuleDict({"network": network, "domain": domain})
    try:
        parts.load_state_dict({name: torch.tensor(values) for name, values in model.weights.items()})
    except RuntimeError as error:
        raise InputError(
            f"The weights of '{model.card.name}' do not fit its card or attention class. Copy it again."
        ) from error
    parts.to(device).eval()
    return network, domain
