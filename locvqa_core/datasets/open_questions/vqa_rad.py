"""VQA-RAD: one JSON list beside a folder of pictures."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, RootModel

from locvqa_core.datasets.open_questions.items import Item, Split, checked_answers, checked_question, tidy
from locvqa_core.datasets.question_set_pictures import picture_in
from locvqa_core.errors import InputError
from locvqa_core.files import digest
from locvqa_core.models.documents import read_json

NAME = "VQA-RAD"
VALIDATION_ONE_IN = 8
_FILE = re.compile(r"vqa.rad.dataset.public\.json")
_CATEGORIES = {
    "abn": "abnormality",
    "atrib": "attribute",
    "attrib": "attribute",
    "count": "quantity",
    "pos": "position",
    "pres": "presence",
    "prse": "presence",
}


class _Record(BaseModel):
    image_name: str
    phrase_type: str
    question: str
    question_type: str
    answer: str | int | float


def read_vqa_rad(files: list[Path]) -> Iterator[Item]:
    """The published test questions are about the training pictures, and there is no validation split.

    So the other questions of one picture in eight are kept for validation, which must be of unseen pictures.
    """
    for path in (path for path in files if _FILE.fullmatch(path.name.lower())):
        records = read_json(path, RootModel[list[_Record]], "Use the file as it is published.").root
        folder = path.parent / "VQA_RAD Image Folder"
        if not folder.is_dir():
            raise InputError(f"{path} needs the folder '{folder.name}' beside it. Put the pictures there.")
        for number, record in enumerate(records, 1):
            where = f"{path}, record {number}"
            picture = picture_in(folder, record.image_name, where)
            kind = tidy(record.question_type).split(",")[0]
            yield Item(
                NAME,
                _split(record, picture),
                picture,
                checked_question(record.question, where),
                checked_answers([record.answer], where),
                _CATEGORIES.get(kind, kind),
            )


def _split(record: _Record, picture: Path) -> Split:
    if tidy(record.phrase_type).startswith("test"):
        return Split.TEST
    return Split.TRAINING if int(digest(picture.name), 16) % VALIDATION_ONE_IN else Split.VALIDATION
