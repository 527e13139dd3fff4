"""The layout of DME-VQA, RIS-VQA and INSEGCAT-VQA: images/{train,val,test} beside qa/*_qa.json."""

import re
import sys
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, RootModel, model_validator

from locvqa_core.datasets.question_set_pictures import picture_in, read_picture_scan
from locvqa_core.errors import InputError
from locvqa_core.files import digest, sha256_of
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.models.card import Source
from locvqa_core.models.documents import read_json
from locvqa_core.models.localized.card import Pictures, Shape
from locvqa_core.questions.vocabulary import concept_name
from locvqa_core.transforms.whole_image import as_picture, covered_mask

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
ABOUT = "about.json"
MAX_BYTES = 2**28
MAX_MASK_PIXELS = 8192
REMEDY = "See docs/localized-attention.md for the layout."
_PRESENCE = re.compile(r"(?:is|are) there (?:an? |any )?(.+) in (?:this|the) (?:region|image)\W*")

_Side = Annotated[int, Field(ge=1, le=MAX_MASK_PIXELS)]
_Place = Annotated[int, Field(ge=-MAX_MASK_PIXELS, le=MAX_MASK_PIXELS)]


def _plain(text: str) -> str:
    """Spreadsheets and word processors vary spaces and accents, which would make two questions of one."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _label(text: str) -> str:
    return re.sub(r"(?<=\w)\.$", "", _plain(text).lower())


class Record(BaseModel):
    """One question. The fields from `mask_shape` on are ours; the published sets lack them.

    Attributes:
        mask_coords: ((top, left), height, width) in a frame of `mask_size` that covers the whole image.
        case, slice: A digest of the labelled scan that the image came from, and its slice.
    """

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    image_name: str = Field(pattern=r"^[^/\\:\x00]+$")
    question: Annotated[str, Field(pattern=r"\w", max_length=500), AfterValidator(_plain)]
    question_alt: Annotated[str, AfterValidator(_plain)] = ""
    question_id: int | str = 0
    question_type: Annotated[str, AfterValidator(_label)] = "region"
    question_object: Annotated[str, AfterValidator(_plain)] = ""
    mask_coords: tuple[tuple[_Place, _Place], _Side, _Side]
    mask_size: tuple[_Side, _Side]
    answer: Annotated[str, Field(pattern=r"\S", max_length=200), AfterValidator(_label)]
    mask_shape: Shape | None = None
    patient: str | None = None
    case: str | None = None
    slice: int | None = None

    @model_validator(mode="after")
    def _box_meets_the_frame(self) -> "Record":
        corner, *sides = self.mask_coords
        if any(not -side < at < size for at, side, size in zip(corner, sides, self.mask_size, strict=True)):
            raise ValueError("mask_coords lies outside mask_size")
        return self

    @property
    def is_about_region(self) -> bool:
        """By its words too: under another type's name, a model would learn to ignore the region."""
        return self.question_type == "region" or "this region" in self.question.lower()

    @property
    def concept(self) -> str | None:
        """What a yes/no question looks for. DME-VQA's `question_object` does not say."""
        match = _PRESENCE.fullmatch(self.question.lower())
        return concept_name(match[1]) if match and self.answer in ("yes", "no") else None

    def mask(self) -> np.ndarray:
        """bool, of `mask_size`."""
        return draw_mask(self.mask_coords, self.mask_size, self.mask_shape or "rectangle")

    def region_on(self, scan: Scan, z: int = 0) -> Region:
        """What the question is about, on the slice that its picture shows."""
        mask = self.mask() if self.is_about_region else np.ones((1, 1), bool)
        return Region.from_crop(scan, covered_mask(mask, scan.shape_zyx[1:])[None], (z, 0, 0))


class About(BaseModel):
    """about.json, which `locvqa make-questions` adds to the layout. It goes into a model's card."""

    name: str = "questions"
    data: Source = Source()
    pictures: Pictures = Pictures()


_Splits = Mapping[Split, list[Record]]


@dataclass(frozen=True, eq=False)
class QuestionSet:
    """Every record has its `mask_shape`. The test split may be empty."""

    folder: Path
    about: About
    splits: Mapping[Split, tuple[Record, ...]]
    image_digests: Mapping[tuple[Split, str], str] = field(repr=False)

    def image_path(self, split: Split, record: Record) -> Path:
        return self.folder / "images" / split / record.image_name

    def scan(self, split: Split, record: Record) -> Scan:
        return read_picture_scan(self.image_path(split, record))

    def picture(self, split: Split, record: Record) -> np.ndarray:
        """uint8 [row, column, 3]."""
        scan = self.scan(split, record)
        return as_picture(scan, scan.slice(0))

    @cached_property
    def content(self) -> str:
        """The same wherever the files lie."""
        records = [[record.model_dump_json() for record in self.splits[split]] for split in SPLITS]
        return digest(self.about.model_dump_json(), records, list(self.image_digests.values()))


def is_question_set(folder: Path) -> bool:
    return (folder / "qa").is_dir() and (folder / "images").is_dir()


def read_question_set(folder: Path) -> QuestionSet:
    splits = _with_shapes({split: _read_split(_questions_path(folder, split), split) for split in SPLITS})
    _refuse_shared_patients(folder, splits)
    digests = {
        (split, name): sha256_of(
            picture_in(folder / "images" / split, name, str(_questions_path(folder, split)))
        )
        for split in SPLITS
        for name in dict.fromkeys(record.image_name for record in splits[split])
    }
    about = read_json(folder / ABOUT, About, REMEDY) if (folder / ABOUT).is_file() else About()
    return QuestionSet(folder, about, _without_copies(folder, splits, digests), digests)


def draw_mask(coords: tuple[tuple[int, int], int, int], size: tuple[int, int], shape: Shape) -> np.ndarray:
    (top, left), height, width = coords
    canvas = Image.new("1", size[::-1])
    if shape == "ellipse":  # the published ellipses include their box's far edges; rectangles do not
        ImageDraw.Draw(canvas).ellipse((left, top, left + width, top + height), fill=1)
    else:
        ImageDraw.Draw(canvas).rectangle((left, top, left + width - 1, top + height - 1), fill=1)
    return np.array(canvas)


def _questions_path(folder: Path, split: Split) -> Path:
    return folder / "qa" / f"{split}_qa.json"


def _read_split(path: Path, split: Split) -> list[Record]:
    if not path.is_file():
        if split == "test":
            return []
        raise InputError(f"{path} is missing. {REMEDY}")
    records = read_json(path, RootModel[list[Record]], REMEDY, MAX_BYTES).root
    if not records and split != "test":
        raise InputError(f"{path} holds no question. Training and validation both need some.")
    return records


def _with_shapes(splits: _Splits) -> _Splits:
    """No published field names the shape. DME-VQA alone has ellipses, even for the whole image."""
    is_dme = any(
        record.question_type in ("grade", "macula") or "ellipse" in record.question_alt
        for records in splits.values()
        for record in records
        if record.mask_shape is None
    )
    shape = {"mask_shape": "ellipse" if is_dme else "rectangle"}
    return {s: [r if r.mask_shape else r.model_copy(update=shape) for r in splits[s]] for s in SPLITS}


def _refuse_shared_patients(folder: Path, splits: _Splits) -> None:
    split_of: dict[str, Split] = {}
    for split in SPLITS:
        for number, record in enumerate(splits[split], 1):
            patient = (record.patient or "").strip().casefold()
            if patient and (first := split_of.setdefault(patient, split)) != split:
                raise InputError(
                    f"The patient of {_questions_path(folder, split)}, record {number}, is in both {first} "
                    f"and {split}. Keep each patient in one split."
                )


def _without_copies(
    folder: Path, splits: _Splits, digests: Mapping[tuple[Split, str], str]
) -> dict[Split, tuple[Record, ...]]:
    """The published sets name no patients. A file that is in several splits counts only in the last."""
    home = {content: split for (split, _), content in digests.items()}
    kept = {s: tuple(r for r in splits[s] if home[digests[s, r.image_name]] == s) for s in SPLITS}
    for split in SPLITS:
        if splits[split] and not kept[split]:
            raise InputError(
                f"Every {split} image in {folder} is in another split too. Give each split its own patients."
            )
        if copies := len(splits[split]) - len(kept[split]):
            print(
                f"{copies:,} {split} questions are left out: another split has their image.", file=sys.stderr
            )
    return kept
