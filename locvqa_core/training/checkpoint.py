"""The state of a fit, kept so that a killed run can go on."""

import io
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from locvqa_core.files import write_whole


@dataclass
class Checkpoint:
    """Lightning's own go through the system's temporary folder, and a kill can cut the copy from there."""

    path: Path
    interval_seconds: float
    _saved_at: float = field(default_factory=time.monotonic, init=False)

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.interval_seconds

    def save(self, state: dict[str, Any]) -> None:
        """`state` may hold tensors and plain values."""
        content = io.BytesIO()  # given a file, torch would report a full disk as an internal error
        torch.save(state, content)
        write_whole(self.path, content.getvalue())
        self._saved_at = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        """On the CPU."""
        return torch.load(self.path, map_location="cpu", weights_only=True) if self.path.exists() else None
