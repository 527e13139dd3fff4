"""Drawing balanced region questions from labelled scans, as the paper made RIS-VQA and INSEGCAT-VQA."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from locvqa_core.datasets.cases import Case
from locvqa_core.datasets.question_sets import Record, draw_mask
from locvqa_core.datasets.region_questions import LARGE_SIDES, box_sides
from locvqa_core.errors import InputError
from locvqa_core.models.localized.card import Shape
from locvqa_core.models.localized.inputs import Coords, with_region_in_words
from locvqa_core.questions.query import Intent, Query, Scope, Target
from locvqa_core.questions.wording import in_standard_words
from locvqa_core.transforms.axial import Plane
from locvqa_core.transforms.whole_image import as_picture

ATTEMPTS = 200


@dataclass(frozen=True)
class Drawing:
    """Attributes:

    shape: An ellipse is a circle. None is rectangles, but circles for the whole of IDRiD, as in DME-VQA.
    regions: For each object on each image; half are "yes".
    most_questions: For training. Validation gets a quarter as many, and test half. None keeps all.
    window: The values shown as black and white. None is soft tissue for CT, else each slice's own range.
    """

    shape: Shape | None = None
    regions: int = 4
    most_questions: int | None = None
    validation_share: float = 0.2
    window: tuple[float, float] | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.regions % 2:
            raise InputError(f'--regions must be even, so that half can be "yes". Choose {self.regions + 1}.')


@dataclass(frozen=True, eq=False)
class Asked:
    """An image and its questions. The questions of one group are kept or dropped together."""

    picture: np.ndarray
    groups: list[tuple[Record, ...]]


def ask_about(case: Case, patient: str, drawing: Drawing, plane: Plane) -> Iterator[Asked]:
    """Each slice with a structure on it. A group is one "yes" and one "no"."""
    labelled, shape = case.read((plane,)), drawing.shape or "rectangle"
    random = np.random.default_rng([drawing.seed, int(case.content, 16)])
    for z, known in enumerate(labelled.known):
        name = f"{patient}_{case.content[:6]}_{z:04}.png"
        origin = {"image_name": name, "patient": patient, "case": case.content, "slice": z}
        groups: list[tuple[Record, ...]] = []
        for number in np.flatnonzero(known).tolist():
            mask = labelled.mask(z, number)
            record = partial(_region_record, origin, case.concepts[number], mask.shape, shape)
            pairs = _pairs(mask, shape, drawing.regions // 2, random) if mask.any() else ()
            groups += [(record(yes, "yes"), record(no, "no")) for yes, no in pairs]
        if groups:
            yield Asked(as_picture(labelled.scan, labelled.scan.slice(z), drawing.window), groups)


def presence_question(concept: str, scope: Scope) -> str:
    return in_standard_words(Query(Intent.PRESENCE, "", (Target(concept, ()),), scope=scope)).lower()


def _pairs(
    mask: np.ndarray, shape: Shape, wanted: int, random: np.random.Generator
) -> list[tuple[Coords, Coords]]:
    found: dict[bool, list[Coords]] = {True: [], False: []}
    for _ in range(ATTEMPTS * wanted):
        (top, left), height, width = coords = _place(mask.shape, shape, random)
        under = mask[top : top + height + 1, left : left + width + 1]
        touches = under.any() and (under & draw_mask(((0, 0), height, width), under.shape, shape)).any()
        found[bool(touches)].append(coords)
        if min(map(len, found.values())) >= wanted:
            break
    return list(zip(found[True], found[False], strict=False))[:wanted]


def _place(size: tuple[int, ...], shape: Shape, random: np.random.Generator) -> Coords:
    """The protocol's large box, but by the image's shorter side, and clear of the far edges."""
    if shape == "ellipse":
        height = width = max(1, round(random.uniform(*LARGE_SIDES) * min(size)))
    else:
        height, width = box_sides(np.full(2, min(size)), *LARGE_SIDES, random).tolist()
    top, left = random.integers(np.maximum(1, np.subtract(size, (height, width)))).tolist()
    return (top, left), height, width


def _region_record(
    origin: dict[str, Any], concept: str, size: tuple[int, int], shape: Shape, coords: Coords, answer: str
) -> Record:
    question = presence_question(concept, Scope.REGION)
    return Record(
        question=question,
        question_alt=with_region_in_words(question, coords, shape),
        question_object=concept,
        mask_coords=coords,
        mask_size=size,
        mask_shape=shape,
        answer=answer,
        **origin,
    )
