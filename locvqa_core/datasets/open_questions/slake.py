"""SLAKE's English questions, and questions about regions made from its masks and boxes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError
from pydantic import BaseModel, FiniteFloat, RootModel

from locvqa_core.datasets.open_questions.items import Item, Mark, Split, checked_question, picture_in, tidy
from locvqa_core.datasets.open_questions.region_questions import Labels, questions_about
from locvqa_core.errors import InputError
from locvqa_core.files import digest
from locvqa_core.imaging.region import bounding_box
from locvqa_core.models.documents import read_json, read_limited

NAME = "SLAKE"
REGIONS = "SLAKE regions"
_FILES = {"train.json": Split.TRAINING, "validate.json": Split.VALIDATION, "test.json": Split.TEST}
_REMEDY = "Use the file as it is published."
_Boxes = RootModel[list[dict[str, tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]]]]


class _Record(BaseModel):
    img_name: str
    question: str
    answer: str | int
    q_lang: str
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
                    tuple(filter(None, [tidy(record.answer)])),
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
    try:
        lines = [
            line.split(":") for line in read_limited(path).decode("utf-8-sig").splitlines() if line.strip()
        ]
        return {int(value): tidy(name) for value, name in lines}
    except ValueError:
        raise InputError(f"{path} must be UTF-8 text with lines such as '70:Liver'. {_REMEDY}") from None


def _labels(picture: Path, names: dict[int, str]) -> Labels:
    outlines, mask_path, box_path = {}, picture.with_name("mask.png"), picture.with_name("detection.json")
    with _opened(picture) as opened:
        shape = opened.height, opened.width
    if names and mask_path.is_file():
        with _opened(mask_path) as opened:
            values = np.array(opened.convert("L"))
        if values.shape != shape:
            raise InputError(f"{mask_path} is not the size of its picture. Resize both alike.")
        for value in np.flatnonzero(np.bincount(values.ravel())).tolist():
            if value in names and (box := bounding_box(values == value)):
                outlines[names[value]] = Mark(values[box] == value, box[0].start, box[1].start)
    entries = read_json(box_path, _Boxes, _REMEDY).root if box_path.is_file() else []
    boxes = [(tidy(name), box) for entry in entries for name, box in entry.items()]
    return Labels(shape, outlines, boxes)


def _opened(path: Path) -> Image.Image:
    try:
        return Image.open(path)
    except (UnidentifiedImageError, Image.DecompressionBombError):
        raise InputError(f"{path} is not a picture of a usual size. Copy it again.") from None
