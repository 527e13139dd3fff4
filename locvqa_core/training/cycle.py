"""The learning rate's one cycle, and which parameters decay."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

from torch import nn
from torch.optim import Optimizer


@dataclass
class Cycle:
    """A warm-up and a cosine decay, run by the examples seen or by the clock, whichever is further on.

    Attributes:
        examples: How many the whole cycle takes, given the time.
        deadline: When it must end, on `time.monotonic`'s clock.
        warm_up: A share of the cycle.
        done: From 0 to 1. With `seen`, it is all that a checkpoint needs.
    """

    peak_rate: float
    examples: int
    deadline: float
    warm_up: float = 0.05
    done: float = 0.0
    seen: int = 0
    _stepped_at: float | None = field(default=None, init=False)

    def set_rate(self, optimizer: Optimizer, batch_size: int) -> None:
        """Before each step."""
        warmed = min(1, (self.done + batch_size / self.examples) / self.warm_up)
        for group in optimizer.param_groups:
            group["lr"] = self.peak_rate * warmed * (1 + math.cos(math.pi * self.done)) / 2

    def advance(self, batch_size: int) -> None:
        """After each step. The first one's time does not count: a GPU spends it on choosing kernels."""
        now = time.monotonic()
        before, self._stepped_at = self._stepped_at or now, now
        by_clock = (now - before) / (self.deadline - before) if now < self.deadline else 1
        self.seen += batch_size
        self.done = min(1.0, max(1 - (1 - self.done) * (1 - by_clock), self.seen / self.examples))


def decay_groups(network: nn.Module, weight_decay: float) -> list[dict[str, Any]]:
    """For an optimizer. Biases and normalisation do not decay."""
    return [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
