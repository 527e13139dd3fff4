"""One question about one picture, whichever set it came from."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.questions.parser import MAX_CHARACTERS

MAX_ANSWER_CHARACTERS = 2000
_PLAIN_MARKS = str.maketrans("\u2010\u2013\u2014\u2018\u2019\u201c\u201d", "---''\"\"")


class Split(StrEnum):
    TRAINING = "training"
    VALIDATION = "validation"
    TEST = "test"


@dataclass(frozen=True, eq=False)
class Mark:
    """A region of a picture: the pixels of `crop` that are true, from (row, column) on."""

    crop: np.ndarray = field(repr=False)
    row: int
    column: int

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        mask = np.zeros(shape, bool)
        mask[self.row :, self.column :][: len(self.crop), : self.crop.shape[1]] = self.crop
        return mask


@dataclass(frozen=True)
class Item:
    """Attributes:

    source: The name of the set.
    answers: Each is accepted, and the first is trained on. Empty where the answers are not published.
    """

    source: str
    split: Split
    picture: Path
    question: str
    answers: tuple[str, ...]
    category: str
    region: Mark | None = None


def tidy(text: object) -> str:
    """Lower case with plain spaces and marks. The sets hold no-break spaces, and numbers for answers."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).translate(_PLAIN_MARKS).lower().split())


def checked_question(text: str, where: str) -> str:
    question = " ".join(unicodedata.normalize("NFC", text).split())
    if not any(map(str.isalnum, question)) or len(question) > MAX_CHARACTERS:
        raise InputError(f"{where}: a question needs words, and at most {MAX_CHARACTERS} characters.")
    return question


def checked_answers(texts: Iterable[object], where: str) -> tuple[str, ...]:
    answers = tuple(filter(None, map(tidy, texts)))
    if sum(map(len, answers)) > MAX_ANSWER_CHARACTERS:
        raise InputError(f"{where}: the answer has over {MAX_ANSWER_CHARACTERS:,} characters. Shorten it.")
    return answers
