"""Giving one of the papers' networks its stored weights."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from locvqa_core.errors import InputError
from locvqa_core.models.folder import REMEDY

Network = TypeVar("Network", bound=nn.Module)


def restored(build: Callable[[], Network], weights: Mapping[str, np.ndarray], name: str) -> Network:
    """It is first built without memory, since a card that does not fit may claim gigabytes."""
    with torch.device("meta"):
        shapes = {key: tuple(each.shape) for key, each in build().state_dict().items()}
    if shapes != {key: each.shape for key, each in weights.items()}:
        raise InputError(f"The weights of {name} do not fit its card. {REMEDY}")
    network = build()
    network.load_state_dict({key: torch.tensor(each) for key, each in weights.items()})
    return network.eval()
