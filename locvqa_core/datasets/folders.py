"""Images with masks or .seg.nrrd files of the same name: beside them, or in a folder for masks."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from locvqa_core.datasets.cases import Case, Dataset, Problem
from locvqa_core.datasets.label_files import (
    ANY_VALUE,
    LabelFile,
    LabelMap,
    Segmentation,
    segment_names,
    values_in,
)
from locvqa_core.datasets.notes import MAX_CONCEPTS, NOTES, Notes
from locvqa_core.datasets.patients import LEAST_GROUPS, patients_of
from locvqa_core.io.failures import FileError
from locvqa_core.io.formats import image_stem

_MASK = r"(?:masks?|labels?|segs?|segmentations?|annotations?|gt|ground[-_ ]?truths?)"
_MASK_FOLDER = re.compile(rf"(?i){_MASK}(?:tr|ts)?")
_MASK_ENDING = re.compile(rf"(?i)(?:^|[-_ .]){_MASK}(?:[-_ ]\d)?(?:\.seg)?$")
_IMAGE_FOLDER = re.compile(r"(?i)(?:images?|imgs?|scans?|volumes?)(?:tr|ts)?")
_IMAGE_ENDING = re.compile(r"(?i)[-_ .](?:image|img)$")
_TEST_FOLDER = re.compile(r"(?i)test(?:ing)?|(?:images|labels|masks)ts")
_SPLIT_FOLDER = re.compile(r"(?i)test(?:ing)?|train(?:ing)?|val(?:id|idation)?")
CROWDED_FOLDER = 10
ON_VALUES = {1, 255, 65535, 0xFFFFFF}


@dataclass(frozen=True)
class _File:
    """`place` is its folders, but for those that only say "images" or "masks"."""

    path: Path
    place: tuple[str, ...]
    stem: str
    is_mask: bool
    is_test: bool
    concept_folder: str | None = None

    @property
    def name(self) -> str:
        return "/".join((*self.place, self.stem))


def read_folders(folder: Path, paths: Sequence[Path], notes: Notes) -> Dataset:
    """`paths` are the files under `folder`."""
    files = [_classify(path, folder, stem) for path in paths if (stem := image_stem(path))]
    images = [file for file in files if not file.is_mask]
    masks, problems = _pair(images, [file for file in files if file.is_mask])
    labels = _LabelReader(notes, [mask for each in masks.values() for mask in each])
    cases: list[tuple[_File, Case]] = []
    for image, patient in zip(images, _patients(images), strict=True):
        if image not in masks and image.name not in notes.cases:
            cause = f"The image has no labels. Add them, or mark what it lacks as absent in {NOTES}."
            problems.append(Problem(image.path, cause))
            continue
        try:
            cases.append((image, labels.case(image, patient, masks.get(image, []))))
        except FileError as error:
            problems.append(Problem(error.path, error.cause))
    training, test = (tuple(case for file, case in cases if file.is_test == flag) for flag in (False, True))
    return Dataset(training, test, (), problems=tuple(problems), found_names=tuple(i.name for i in images))


def _classify(path: Path, folder: Path, stem: str) -> _File:
    parts = path.relative_to(folder).parts[:-1]
    place = tuple(
        part for part in parts if not (_MASK_FOLDER.fullmatch(part) or _IMAGE_FOLDER.fullmatch(part))
    )
    is_mask = any(map(_MASK_FOLDER.fullmatch, parts)) or bool(_MASK_ENDING.search(stem))
    stem = (_MASK_ENDING if is_mask else _IMAGE_ENDING).sub("", stem)
    return _File(path, place, stem, is_mask, any(map(_TEST_FOLDER.fullmatch, parts)))


def _pair(images: list[_File], masks: list[_File]) -> tuple[dict[_File, list[_File]], list[Problem]]:
    by_name, by_place = defaultdict(list), defaultdict(list)
    for image in images:
        by_name[image.name.casefold()].append(image)
        by_place[image.place].append(image)
    paired, problems = defaultdict(list), []
    for mask in masks:
        in_own_folder = [
            replace(mask, place=mask.place[:at] + mask.place[at + 1 :], concept_folder=part)
            for at, part in enumerate(mask.place)
        ]
        found = next(
            ((each, fits) for each in [mask, *in_own_folder] if (fits := by_name.get(each.name.casefold()))),
            # A folder for each scan, where names do not matter. A mask of another name may be another scan's.
            (mask, by_place[mask.place] if mask.place and (not mask.stem or _is_segmentation(mask)) else []),
        )
        if len(found[1]) == 1:
            paired[found[1][0]].append(found[0])
        else:
            cause = f"These labels fit {len(found[1])} images. Give them the name of their image."
            problems.append(Problem(mask.path, cause))
    return paired, problems


def _patients(images: list[_File]) -> list[str]:
    """The first folder that differs, unless a few crowded folders such as "benign" sort the images."""
    places = [tuple(part for part in image.place if not _SPLIT_FOLDER.fullmatch(part)) for image in images]
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*places, strict=False))))
    folders = ["".join(place[shared : shared + 1]) for place in places]
    count = len(set(folders))
    are_sorts = count < LEAST_GROUPS and len(images) > CROWDED_FOLDER * count
    if all(folders) and not (are_sorts and not all(re.search(r"\d", name) for name in folders)):
        return patients_of(folders)
    return patients_of(
        [
            image.stem if not folder else f"{folder} {image.stem}"
            for image, folder in zip(images, folders, strict=True)
        ]
    )


def _is_segmentation(mask: _File) -> bool:
    return mask.path.name.lower().endswith(".seg.nrrd")


class _LabelReader:
    """What a number means can be told only from all the masks together."""

    def __init__(self, notes: Notes, masks: list[_File]) -> None:
        self.notes, self.most_values = notes, MAX_CONCEPTS + len(notes.labels)
        self.values: dict[Path, list[int] | FileError] = {}
        for mask in masks:
            if not _is_segmentation(mask):
                try:
                    self.values[mask.path] = values_in(mask.path, self.most_values + 1)
                except FileError as error:
                    self.values[mask.path] = error
        found = [self.values.get(mask.path) for mask in masks if not mask.concept_folder]
        lists = [values for values in found if isinstance(values, list)]
        self.is_binary = all(len(values) < 2 and ON_VALUES.issuperset(values) for values in lists)

    def case(self, image: _File, patient: str, masks: list[_File]) -> Case:
        """An empty mask that could hold only one concept says that this is absent."""
        files = [self._file(mask) for mask in masks]
        said = {True: set[str](), False: set[str]()}
        for file in files:
            if isinstance(file, LabelMap):
                said[bool(self.values[file.path])].update(
                    c for _, concepts in file.meanings for c in concepts
                )
        return Case(image.name, patient, image.path, tuple(files), absent=tuple(said[False] - said[True]))

    def _file(self, mask: _File) -> LabelFile:
        concepts_for = self.notes.concepts_for
        if _is_segmentation(mask):
            return Segmentation(
                mask.path, tuple((name, concepts_for(name)) for name in segment_names(mask.path))
            )
        if isinstance(values := self.values[mask.path], FileError):
            raise values
        if mask.concept_folder:
            return LabelMap(mask.path, ((ANY_VALUE, concepts_for(mask.concept_folder)),))
        if self.is_binary:
            key = next((key for key in ("1", "255", "#ffffff") if key in self.notes.labels), "1")
            return LabelMap(mask.path, ((ANY_VALUE, concepts_for(key, "label 1")),))
        if len(values) > self.most_values:
            cause = f"It holds more than {self.most_values} values, so it is no label map. Check the file."
            raise FileError(mask.path, cause)
        return LabelMap(mask.path, tuple((value, self._concepts_of(value)) for value in values))

    def _concepts_of(self, value: int) -> tuple[str, ...]:
        colour = f"#{value:06x}"
        return self.notes.concepts_for(colour if self.notes.renames(colour) else str(value), f"label {value}")
