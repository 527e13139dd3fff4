"""What a kind of model is given to train with, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import torch

from locvqa_core.models.device import Device
from locvqa_core.models.folder import Model
from locvqa_core.training.budget import Budget
from locvqa_core.training.processes import Processes


@dataclass(frozen=True)
class Workspace:
    """Attributes:

    run: Names the data and settings. The card must hold it as `training["run"]`.
    cache: Shared by all runs.
    state: This run's own checkpoints. It outlives a kill, and goes once the model is saved.
    out: Where the model will be saved. A job may only name a private report after it.
    processes: A job runs in the first, and may hand work to the others.
    """

    run: str
    budget: Budget
    device: Device
    dtype: torch.dtype
    cache: Path
    state: Path
    out: Path
    processes: Processes = field(default_factory=Processes)


class Job(Protocol):
    """Made from a data folder and a config, both of which it checks."""

    @property
    def content(self) -> object:
        """All of the data that decides the model, with a stable `repr`."""

    def train(self, workspace: Workspace) -> Model: ...
