"""Checking "yes" and "no" about a region against the network's own label for each cell.

It was taught "yes" only where a structure fills a tenth of the region, and "no" only where the structure lies
elsewhere in the picture. Unchecked, it is sure that a large region which holds a small organ does not.
"""

from collections.abc import Sequence

import numpy as np

from locvqa_core.models.open_questions.wording import YES_NO, presence_question, question_key
from locvqa_core.questions.vocabulary import without_side

# Probabilities of a cell's label, chosen on boxes of all sizes about SLAKE's validation masks.
TRACE = 0.03
FOUND = 0.3
COVERED = 0.2  # times the share of the cell that is in the region


class PresenceCheck:
    def __init__(self, structures: Sequence[str]) -> None:
        # "Liver cancer" lies in the liver, and "left kidney" is a kidney.
        self._columns = {
            question_key(presence_question(name)): [
                column for column, each in enumerate(structures) if f" {without_side(name)} " in f" {each} "
            ]
            for name in (*structures, *map(without_side, structures))
        }

    def doubt(self, question: str, text: str, labels: np.ndarray | None, coverage: np.ndarray) -> str | None:
        """`labels` is [cells, structures], and `coverage` the share of each cell that is in the region."""
        if text not in YES_NO:
            return None
        columns = self._columns.get(question_key(question))
        if labels is None or columns is None:
            return "The model cannot tell where in the image this lies, so it could not check the region."
        there = labels[:, columns].sum(axis=1)
        if text == "yes":
            return None if (there * coverage).max() >= COVERED else "It may lie only beside the region."
        if there[coverage > 0].max() >= TRACE:
            return "It may fill a small part of the region, or lie at its edge."
        if there.max() < FOUND:
            return "The model finds it nowhere in this image, and learned only from images that held it."
        return None
