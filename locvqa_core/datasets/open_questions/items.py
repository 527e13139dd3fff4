"""One question about one picture, whichever set it came from."""

import unicodedata
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import Scan
from locvqa_core.io.scans import read_scan
from locvqa_core.questions.parser import MAX_CHARACTERS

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
    question = " ".join(text.split())
    if not any(map(str.isalnum, question)) or len(question) > MAX_CHARACTERS:
        raise InputError(f"{where}: a question needs words, and at most {MAX_CHARACTERS} characters.")
    return question


def picture_in(folder: Path, name: str, where: str) -> Path:
    path = folder / name
    if Path(name).is_absolute() or ".." in Path(name).parts or not path.is_file():
        raise InputError(f"{where} names the picture '{name[:80]}', which is not in {folder}. Put it there.")
    return path


def read_picture_scan(path: Path) -> Scan:
    scan = read_scan(path)
    if scan.shape_zyx[0] != 1:
        raise InputError(f"{path} has {scan.shape_zyx[0]} slices. Questions must be about single pictures.")
    return scan
