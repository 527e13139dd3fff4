"""Questions about regions of a partly labelled picture. Their wording is model-written."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from locvqa_core.datasets.open_questions.items import Mark
from locvqa_core.models.open_questions.wording import CONTENTS, NOTHING, presence_question
from locvqa_core.questions.vocabulary import without_side

Box = tuple[float, float, float, float]  # x, y, width, height
Asked = tuple[str, str, str, Mark]  # question, answer, category, region

BOX_SIDES = (0.03, 0.3)  # of a drawn box, as shares of the picture's side
DRAWN_BOXES = 24
BOXES_OF_A_KIND = 3
INSIDE = 0.7  # a drawn box with this share in a structure is named after it
TOUCHING = 0.1  # with less than this share in it, yet some, neither "yes" nor "no" is taught


@dataclass(frozen=True)
class Labels:
    shape: tuple[int, int]
    outlines: dict[str, Mark]
    boxes: list[tuple[str, Box]]


def questions_about(labels: Labels, random: np.random.Generator) -> Iterator[Asked]:
    """Labels are partial, so "no" is asked only of a structure that is outlined elsewhere in the picture."""
    masks = {name: mark.mask(labels.shape) for name, mark in labels.outlines.items()}
    for name, mark in labels.outlines.items():
        yield CONTENTS, name, "contents of a mask", mark
        yield from _presence(mark, masks, random)
    for name, box in labels.boxes:
        if boxed := _box_mark(box, labels.shape):
            yield CONTENTS, name, "contents of a box", boxed
    if masks:
        yield from _about_drawn_boxes(labels.shape, masks, random)


def _about_drawn_boxes(
    shape: tuple[int, int], masks: dict[str, np.ndarray], random: np.random.Generator
) -> Iterator[Asked]:
    """People also draw within a structure, or beside them all. A model that never saw that would name one."""
    asked = {True: 0, False: 0}
    for attempt in range(DRAWN_BOXES):
        size = np.multiply(shape, np.exp(random.uniform(*np.log(BOX_SIDES))) * random.uniform(0.8, 1.2, 2))
        if attempt % 2:
            centre = np.clip(random.normal(0.5, 0.2, 2), 0.05, 0.95) * shape
        else:
            pixels = np.flatnonzero(masks[str(random.choice(list(masks)))])
            centre = np.array(divmod(random.choice(pixels), shape[1]))
        (top, left), (height, width) = centre - size / 2, size
        if mark := _box_mark((left, top, width, height), shape):
            share, name = max((_share(mark, mask), name) for name, mask in masks.items())
            if (share >= INSIDE or not share) and asked[bool(share)] < BOXES_OF_A_KIND:
                asked[bool(share)] += 1
                yield CONTENTS, name if share else NOTHING, "contents of a drawn box", mark
                yield from _presence(mark, masks, random)
            elif attempt < 2 * BOXES_OF_A_KIND:
                yield from _presence(mark, masks, random)


def _presence(mark: Mark, masks: dict[str, np.ndarray], random: np.random.Generator) -> Iterator[Asked]:
    """At most one "yes" and one "no"."""
    shares = {name: _share(mark, mask) for name, mask in masks.items()}
    for name, share in list(shares.items()):
        if (either := without_side(name)) != name:
            shares[either] = shares.get(either, 0) + share
    # "liver cancer" takes the place of "liver" in a mask, yet lies in the liver.
    present = [name for name, share in shares.items() if share]
    absent = [name for name in shares if not any(without_side(name) in each.split() for each in present)]
    for answer, names in (
        ("yes", [name for name in present if shares[name] >= TOUCHING]),
        ("no", [name for name in absent if not shares[name]]),
    ):
        if names:
            yield presence_question(str(random.choice(names))), answer, "presence in a region", mark


def _share(mark: Mark, mask: np.ndarray) -> float:
    rows, columns = mark.crop.shape
    return float(mask[mark.row : mark.row + rows, mark.column : mark.column + columns][mark.crop].mean())


def _box_mark(box: Box, shape: tuple[int, int]) -> Mark | None:
    x, y, width, height = box
    top, left = max(round(y), 0), max(round(x), 0)
    rows, columns = min(round(y + height), shape[0]) - top, min(round(x + width), shape[1]) - left
    return Mark(np.broadcast_to(True, (rows, columns)), top, left) if min(rows, columns) > 0 else None
