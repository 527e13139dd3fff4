"""A model of open questions, ready to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from locvqa_core.models.open_questions.batch import Asked, Batch, Prediction, Sight
from locvqa_core.models.open_questions.card import Faithful, OpenCard
from locvqa_core.models.open_questions.faithful import FaithfulNetwork
from locvqa_core.models.open_questions.frozen import PictureEncoder
from locvqa_core.models.open_questions.guards import Guards
from locvqa_core.models.open_questions.improved import ImprovedNetwork
from locvqa_core.models.restoring import restored

Head = FaithfulNetwork | ImprovedNetwork


@dataclass(frozen=True, eq=False)
class Look:
    """A picture as the model sees it. `fits` is by `question_key`."""

    sight: Sight
    distance: float
    fits: Mapping[str, float]


def new_head(card: OpenCard) -> Head:
    if isinstance(card.design, Faithful):
        return FaithfulNetwork(card.design, card.answers)
    return ImprovedNetwork(card.design, card)


class _Parts(nn.Module):
    def __init__(self, head: Head, guards: Guards) -> None:
        super().__init__()
        self.head, self.guards = head, guards


class OpenNetwork:
    """`dtype` is that of the arithmetic: answers take float32, and scoring a whole set may take less."""

    def __init__(
        self, card: OpenCard, head: Head, guards: Guards, device: str, dtype: torch.dtype = torch.float32
    ) -> None:
        self.card, self.device, self.dtype = card, torch.device(device), dtype
        self._parts = _Parts(head, guards).eval().to(device)
        self.head, self.guards = head, guards

    @classmethod
    def load(
        cls,
        card: OpenCard,
        weights: Mapping[str, np.ndarray],
        device: str,
        dtype: torch.dtype = torch.float32,
    ) -> "OpenNetwork":
        size = np.size(weights.get("guards.domain.mean", ()))
        parts = restored(lambda: _Parts(new_head(card), Guards(size, len(card.familiar))), weights, card.name)
        return cls(card, parts.head, parts.guards, device, dtype)

    def weights(self) -> dict[str, np.ndarray]:
        """In float16, which halves the file."""
        return {
            name: (each.half() if each.is_floating_point() else each).cpu().contiguous().numpy()
            for name, each in self._parts.state_dict().items()
        }

    @cached_property
    def encoder(self) -> PictureEncoder:
        return PictureEncoder(self.card.design, str(self.device), self.dtype)

    def look(self, features: Tensor) -> Look:
        return self.check(see(self.head, features, self.device, self.dtype))

    @torch.no_grad()
    def check(self, sight: Sight) -> Look:
        distance, fits = self.guards(self.head.describe(sight).to(self.device))
        return Look(sight, distance, dict(zip(self.card.familiar, fits.tolist(), strict=True)))

    @torch.no_grad()
    def predict(self, asked: Sequence[Asked]) -> list[Prediction]:
        with torch.autocast(self.device.type, self.dtype, self.dtype != torch.float32):
            return self.head.predict(Batch.of(asked, self.device))


@torch.no_grad()
def see(head: Head, features: Tensor, device: torch.device, dtype: torch.dtype) -> Sight:
    """The sight stays in the CPU's memory, where a training set's worth of them fits."""
    with torch.autocast(device.type, dtype, dtype != torch.float32):
        sight = head.see(features.to(device))
    return Sight(sight.summary.cpu(), sight.cells.cpu())
