"""SLAKE's English questions, and questions about regions made from its masks and boxes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import ExifTags, Image
from pydantic import BaseModel, Field, RootModel

from locvqa_core.datasets.open_questions.items import (
    Item,
    Mark,
    Split,
    checked_answers,
    checked_question,
    tidy,
)
from locvqa_core.datasets.open_questions.region_questions import Box, Labels, questions_about
from locvqa_core.datasets.question_set_pictures import picture_in
from locvqa_core.errors import InputError
from locvqa_core.files import digest
from locvqa_core.imaging.region import bounding_box
from locvqa_core.imaging.scan import check_size
from locvqa_core.io.failures import reading
from locvqa_core.models.documents import read_json, read_limited

NAME = "SLAKE"
REGIONS = "SLAKE regions"
_FILES = {"train.json": Split.TRAINING, "validate.json": Split.VALIDATION, "test.json": Split.TEST}
_REMEDY = "Use the file as it is published."
MAX_BOXES = 1000
_Pixels = Annotated[float, Field(ge=-1e6, le=1e6)]
_Named = dict[Annotated[str, Field(pattern=r"\w", max_length=200)], tuple[_Pixels, _Pixels, _Pixels, _Pixels]]


class _Record(BaseModel):
    img_name: str
    question: str
    answer: str | int
    q_lang: str = Field(pattern=r"^\s*\w+\s*$")
    modality: str
    content_type: str


def read_slake(files: list[Path]) -> Iterator[Item]:
    """The Chinese questions split the pictures otherwise, so they would leak test pictures into training."""
    for path in (path for path in files if path.name in _FILES and (path.parent / "imgs").is_dir()):
        split, modalities = _FILES[path.name], {}
        for number, record in enumerate(read_json(path, RootModel[list[_Record]], _REMEDY).root, 1):
            if tidy(record.q_lang) == "en":
                where = f"{path}, record {number}"
                picture = picture_in(path.parent / "imgs", record.img_name, where)
                modalities[picture] = tidy(record.modality)
                category = tidy(record.content_type)
                yield Item(
                    NAME,
                    split,
                    picture,
                    checked_question(record.question, where),
                    checked_answers([record.answer], where),
                    "knowledge" if category == "kg" else category,
                )
        names = _label_names(path.parent / "mask.txt")
        for picture, modality in modalities.items():
            # An X-ray's mask.png is no mask: it is the X-ray with the box and the disease drawn on it.
            labels = _labels(picture, {} if modality == "x-ray" else names)
            random = np.random.default_rng(int(digest(picture.parent.name), 16))
            for question, answer, category, mark in questions_about(labels, random):
                yield Item(REGIONS, split, picture, question, (answer,), category, mark)


def _label_names(path: Path) -> dict[int, str]:
    if not path.is_file():
        return {}
    content, names = read_limited(path), dict[int, str]()
    try:
        for value, name in (
            line.split(":") for line in content.decode("utf-8-sig").splitlines() if line.strip()
        ):
            is_text = tidy(name) and tidy(name).isprintable()
            if not is_text or names.setdefault(int(value), tidy(name)) != tidy(name):
                raise ValueError
    except ValueError:
        names.clear()
    if not names:
        raise InputError(
            f"{path} must be UTF-8 text with one line for each value, such as '70:Liver'. {_REMEDY}"
        )
    return names


def _labels(picture: Path, names: dict[int, str]) -> Labels:
    mask_path = picture.with_name("mask.png")
    with _opened(picture) as opened:
        shape = opened.height, opened.width
    outlines = _outlines(mask_path, shape, names) if names and mask_path.is_file() else {}
    return Labels(shape, outlines, _boxes(picture.with_name("detection.json")))


def _outlines(path: Path, shape: tuple[int, int], names: dict[int, str]) -> dict[str, Mark]:
    with _opened(path) as opened:
        if (opened.height, opened.width) != shape:
            raise InputError("The mask is not the size of its picture. Resize both alike.")
        values = np.array(opened.convert("L"))
    found = defaultdict(list)
    for value in np.flatnonzero(np.bincount(values.ravel())).tolist():
        if value in names:
            found[names[value]].append(value)
    outlines = {}
    for name, own in found.items():
        mask = np.logical_or.reduce([values == value for value in own])
        if box := bounding_box(mask):
            outlines[name] = Mark(mask[box].copy(), box[0].start, box[1].start)
    return outlines


def _boxes(path: Path) -> list[tuple[str, Box]]:
    entries = read_json(path, RootModel[list[_Named]], _REMEDY).root if path.is_file() else []
    if sum(map(len, entries)) > MAX_BOXES:
        raise InputError(f"{path} has over {MAX_BOXES:,} boxes. {_REMEDY}")
    return [(tidy(name), box) for entry in entries for name, box in entry.items()]


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """Not decoded yet: of most pictures, only the size is needed."""
    with reading(path, "a picture"), Image.open(path, formats=("JPEG", "PNG")) as opened:
        check_size((1, opened.height, opened.width))
        if "exif" in opened.info and opened.getexif().get(ExifTags.Base.Orientation, 1) > 1:
            raise InputError(
                "The picture is stored turned, so its masks and boxes could lie either way. Save it upright."
            )
        yield opened
