"""Reading tags that may be absent, empty, malformed or inside functional groups."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydicom import Dataset
from pydicom.multival import MultiValue

from locvqa_core.io.dicom.records import Vector


def values(dataset: Dataset, keyword: str) -> tuple[Any, ...]:
    value = dataset.get(keyword)
    if isinstance(value, MultiValue | list):
        return tuple(value)
    return () if value is None or value == "" else (value,)


def text(dataset: Dataset, keyword: str) -> str:
    return "\\".join(map(str, values(dataset, keyword))).strip()


def numbers(dataset: Dataset, keyword: str, count: int) -> Vector | None:
    """Exactly `count` finite numbers, or None."""
    try:
        found = tuple(map(float, values(dataset, keyword)))
    except (TypeError, ValueError):
        return None
    return found if len(found) == count and all(map(math.isfinite, found)) else None


def number(dataset: Dataset, keyword: str) -> float | None:
    found = numbers(dataset, keyword, 1)
    return found[0] if found else None


def nested(dataset: Dataset, *sequences: str) -> Iterator[Dataset]:
    """The items at the end of a path of sequences."""
    for item in dataset.get(sequences[0]) or ():
        yield from nested(item, *sequences[1:]) if sequences[1:] else (item,)


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


@dataclass(frozen=True)
class FrameTags:
    """One frame's view of a file: its own functional groups, then the shared ones, then the top level."""

    dataset: Dataset
    groups: tuple[Dataset, ...]

    def within(self, sequence: str) -> Dataset:
        for group in self.groups:
            if items := group.get(sequence):
                return items[0]
        return self.dataset


def tags_by_frame(dataset: Dataset) -> list[FrameTags]:
    shared = tuple(nested(dataset, "SharedFunctionalGroupsSequence"))
    own = list(nested(dataset, "PerFrameFunctionalGroupsSequence"))
    if not own:
        return [FrameTags(dataset, shared)] * frame_count(dataset)
    return [FrameTags(dataset, (own[index], *shared)) for index in range(frame_count(dataset))]
