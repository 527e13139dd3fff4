"""What the network is taught about each training picture."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from locvqa_core.evaluation.open_questions.seeing import Cached
from locvqa_core.models.open_questions.batch import Asked, Sight
from locvqa_core.models.open_questions.card import OpenCard

Lesson = tuple[Asked, str]  # a question and its answer
Views = list[list[Lesson]]  # of one picture, itself first
LEAST_COVERAGE = 0.25


def lessons_of(card: OpenCard, sight: Sight, picture: Cached, spelled: Mapping[str, str]) -> list[Lesson]:
    labelled = replace(sight, labels=_cell_labels(card, picture))
    return [
        (Asked(labelled, item.question, focus), spelled[item.answers[0]])
        for item, focus in picture.questions()
    ]


def _cell_labels(card: OpenCard, picture: Cached) -> Tensor | None:
    """From the picture's masks, or else its boxes. A small structure keeps at least its fullest cell."""
    for category in ("contents of a mask", "contents of a box"):
        marked = [(item, focus) for item, focus in picture.questions() if focus and item.category == category]
        if marked:
            coverages = np.stack([focus.coverage / focus.coverage.max() for _, focus in marked])
            numbers = np.array([1 + card.structures.index(item.answers[0]) for item, _ in marked])
            return torch.from_numpy(
                numbers[coverages.argmax(axis=0)] * (coverages.max(axis=0) >= LEAST_COVERAGE)
            )
    return None
