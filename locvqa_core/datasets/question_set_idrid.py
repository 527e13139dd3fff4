"""Grade and whole-image questions from IDRiD's grading part, which make its question set like DME-VQA."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

from locvqa_core.datasets.cases import Case
from locvqa_core.datasets.question_set_drawing import Asked, Drawing, presence_question
from locvqa_core.datasets.question_set_pictures import read_picture_scan
from locvqa_core.datasets.question_sets import SPLITS, Record, Split
from locvqa_core.errors import InputError
from locvqa_core.files import digest
from locvqa_core.io import sheets
from locvqa_core.questions.query import Scope
from locvqa_core.transforms.whole_image import as_picture

GRADE_QUESTION = "what is the diabetic macular edema grade for this image?"
NAME, GRADE = "Image name", "Risk of macular edema"
COLUMNS = {"imagename": NAME, "riskofmacularedema": GRADE}
MOST_PIXELS = 448  # across: the originals have 4,288
SAME_PHOTOGRAPH = 0.35  # correlation of fine detail: different eyes reach 0.23, and copies 0.8 or more
PARTS: Mapping[Split, str] = {"train": "Training", "test": "Testing"}


@dataclass(frozen=True)
class _Graded:
    path: Path
    grade: str
    split: Split


def find_grading(data: Path) -> Path | None:
    folder = data / "B. Disease Grading"
    return folder if folder.is_dir() else None


def graded_questions(
    grading: Path, cases: Mapping[Split, Sequence[Case]], neutral: Mapping[str, str], drawing: Drawing
) -> dict[Split, Iterator[Asked]]:
    """Many photographs are in both parts, under unrelated names and in different splits.

    All copies of one count as one patient, who keeps the segmentation part's split.
    """
    graded = [each for split in PARTS for each in _read_grades(grading, split)]
    segmented = [(case, split) for split in SPLITS for case in cases[split]]
    groups = same_photographs([case.image_path for case, _ in segmented] + [each.path for each in graded])
    homes = {group: (neutral[c.patient], split) for group, (c, split) in zip(groups, segmented, strict=False)}
    copies: dict[int, list[_Graded]] = {}
    for group, each in zip(groups[len(segmented) :], graded, strict=True):
        copies.setdefault(group, []).append(each)
    placed: dict[Split, list[tuple[_Graded, str]]] = {split: [] for split in SPLITS}
    for group, same in copies.items():
        patient, split = homes.get(group) or (f"g{group:04}", _own_split(group, same, drawing))
        if len({each.grade for each in same}) == 1:  # copies that were graded differently have no answer
            placed[split].append((same[0], patient))
    return {split: (_ask(*each) for each in placed[split]) for split in SPLITS}


def same_photographs(paths: Sequence[Path]) -> list[int]:
    """A number for each picture, shared by those that are copies of each other at any size."""
    details = np.stack([_detail(path) for path in paths])
    return connected_components(details @ details.T > SAME_PHOTOGRAPH, directed=False)[1].tolist()


def _detail(path: Path) -> np.ndarray:
    """The vessels, which no two eyes share, without the bright disc that all photographs do."""
    green = np.array(
        Image.fromarray(_picture(path)[..., 1]).resize((144, 96), Image.Resampling.BOX), np.float32
    )
    inside = ndimage.minimum_filter(green > green.mean() / 3, 9, mode="constant")
    detail = np.tanh((green - ndimage.gaussian_filter(green, 1.5)) / 2) * inside
    return detail.ravel() / max(float(np.linalg.norm(detail)), 1e-9)


def _own_split(group: int, same: list[_Graded], drawing: Drawing) -> Split:
    if any(each.split == "test" for each in same):
        return "test"
    return "val" if int(digest(drawing.seed, group)[:8], 16) < drawing.validation_share * 16**8 else "train"


def _read_grades(grading: Path, split: Split) -> Iterator[_Graded]:
    images = {path.stem: path for path in grading.glob(f"1. Original Images/*{PARTS[split]} Set/*.jpg")}
    tables = list(grading.glob(f"2. Groundtruths/[!.]*{PARTS[split]} Labels.csv"))
    if len(tables) != 1:
        raise InputError(
            f"{grading} needs one table of {PARTS[split]} Labels, not {len(tables)}. Unpack IDRiD again."
        )
    table, lines = tables[0], sheets.read_lines(tables[0])
    header = sheets.find_header(lines, COLUMNS, NAME)
    if not header or GRADE not in header.columns or not (rows := sheets.records(table, lines, header)):
        raise InputError(
            f"{table} has no rows under the headings '{NAME}' and '{GRADE}'. Unpack IDRiD again."
        )
    for line, cells in rows:
        if cells.get(NAME) not in images:
            raise InputError(f"{table}, line {line}: '{NAME}' is none of the images. Correct or remove it.")
        if not (grade := re.fullmatch(r"([012])([.,]0+)?", cells.get(GRADE, ""))):
            raise InputError(f"{table}, line {line}: '{GRADE}' is not 0, 1 or 2. Correct or remove it.")
        yield _Graded(images[cells[NAME]], grade[1], split)


def _ask(graded: _Graded, patient: str) -> Asked:
    """Grade 0 means that no hard exudate is seen; 1 and 2 differ by their distance from the macula."""
    picture = _picture(graded.path)
    rows, columns = picture.shape[:2]
    exudates = presence_question("hard exudate", Scope.IMAGE), "no" if graded.grade == "0" else "yes"
    records = tuple(
        Record(
            image_name=f"{patient}_graded.png",
            question=question,
            question_alt=question,
            question_type=kind,
            question_object=kind,
            mask_coords=((0, 0), rows, columns),
            mask_size=(rows, columns),
            mask_shape="rectangle",
            answer=answer,
            patient=patient,
        )
        for kind, (question, answer) in {"grade": (GRADE_QUESTION, graded.grade), "whole": exudates}.items()
    )
    return Asked(picture, [records])


def _picture(path: Path) -> np.ndarray:
    scan = read_picture_scan(path)
    picture = Image.fromarray(as_picture(scan, scan.slice(0)))
    picture.thumbnail((MOST_PIXELS, MOST_PIXELS), Image.Resampling.LANCZOS)
    return np.array(picture)
