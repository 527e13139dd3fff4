"""What both networks take and give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from locvqa_core.models.open_questions.focus import TRAITS, Focus

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Sight:
    """A picture's frozen features, as a network wants them: summary [size] and cells [cells, channels].

    In training, `labels` [cells] may number the structure in each cell from 1, with 0 for none.
    """

    summary: Tensor
    cells: Tensor
    labels: Tensor | None = None


@dataclass(frozen=True, eq=False)
class Asked:
    sight: Sight
    question: str
    focus: Focus | None = None


@dataclass(frozen=True, eq=False)
class Prediction:
    """`score` is the probability before calibration; `glimpses` is [2, side, side].

    `structures` is [cells, the card's structures]: each one's probability, from a network that labels cells.
    """

    text: str
    score: float
    glimpses: np.ndarray
    structures: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Batch:
    """Each picture is here once, however many questions it has.

    Attributes:
        summaries, cells: [pictures, size] and [pictures, cells, channels].
        picture: [questions], an index into those.
        coverage: [questions, cells], the share of each cell in the region; 1 without a region.
        traits: [questions, TRAITS] of the region; 0 without one.
        labels: [pictures, cells], UNLABELLED where a picture has none.
    """

    summaries: Tensor
    cells: Tensor
    picture: Tensor
    questions: list[str]
    coverage: Tensor
    traits: Tensor
    labels: Tensor

    @classmethod
    def of(cls, asked: Sequence[Asked], device: torch.device) -> "Batch":
        sights = {sight: index for index, sight in enumerate(dict.fromkeys(each.sight for each in asked))}
        whole = Focus(np.ones(len(asked[0].sight.cells), np.float32), np.zeros(TRAITS, np.float32))
        focuses = [each.focus or whole for each in asked]
        unlabelled = torch.full((len(whole.coverage),), UNLABELLED)
        return cls(
            torch.stack([sight.summary for sight in sights]).to(device),
            torch.stack([sight.cells for sight in sights]).to(device),
            torch.tensor([sights[each.sight] for each in asked], device=device),
            [each.question for each in asked],
            torch.from_numpy(np.stack([focus.coverage for focus in focuses])).to(device),
            torch.from_numpy(np.stack([focus.traits for focus in focuses])).to(device),
            torch.stack([unlabelled if each.labels is None else each.labels for each in sights]).to(device),
        )

    def blinded(self) -> "Batch":
        """With nothing left of the pictures and regions."""
        summaries, cells, traits = map(torch.zeros_like, (self.summaries, self.cells, self.traits))
        return replace(
            self, summaries=summaries, cells=cells, coverage=torch.ones_like(self.coverage), traits=traits
        )


def predictions(texts: Sequence[str], scores: Tensor, attention: Tensor) -> list[Prediction]:
    side = round(attention.shape[2] ** 0.5)
    maps = attention.float().unflatten(2, (side, side)).cpu().numpy()
    return [Prediction(*parts) for parts in zip(texts, scores.tolist(), maps, strict=True)]
