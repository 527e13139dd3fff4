"""Splitting a series' frames into groups in which each position occurs once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from locvqa_core.io.dicom.frames import DIMENSIONS, Frame, Layout

_SAME_POSITION_MM = 0.01
_SAME_COSINE = 5e-4

Item = TypeVar("Item")


@dataclass(frozen=True)
class Group:
    """`labels` tell it from the series' other groups; `causes` say why it had to be split off."""

    frames: list[Frame]
    labels: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()

    def part(self, frames: list[Frame], label: str, cause: str) -> "Group":
        return replace(self, frames=frames, labels=(*self.labels, label), causes=(*self.causes, cause))


def partition(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """The items with equal keys, in order of first appearance."""
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return list(parts.values())


def group_frames(frames: list[Frame]) -> Iterator[Group]:
    """Frames, given in acquisition order, as groups of one kind and orientation."""
    for alike in partition(frames, lambda frame: (frame.layout.kind, frame.position is None)):
        if alike[0].position is None:
            yield from map(Group, partition(alike, lambda frame: frame.source.file))
        else:
            for parallel in _by_plane_axes(alike):
                yield from _without_repeats(Group(parallel))


def heights_mm(frames: list[Frame]) -> np.ndarray:
    """Positions along the slice normal."""
    cosines = np.array(frames[0].layout.orientation)
    return np.array([frame.position for frame in frames]) @ np.cross(cosines[:3], cosines[3:])


def _by_plane_axes(frames: list[Frame]) -> list[list[Frame]]:
    known = np.empty((0, 8))
    group_of: dict[Layout, int] = {}
    for layout in dict.fromkeys(frame.layout for frame in frames):
        axes = np.concatenate([np.array(layout.orientation), np.log(np.array(layout.spacing_xy_mm))])
        same = np.flatnonzero(np.abs(known - axes).max(axis=1) <= _SAME_COSINE)
        group_of[layout] = int(same[0]) if same.size else len(known)
        if not same.size:
            known = np.vstack([known, axes])
    return partition(frames, lambda frame: group_of[frame.layout])


def _without_repeats(group: Group) -> Iterator[Group]:
    places = _places(group.frames)
    repeats = Counter(places)
    most = max(repeats.values())
    if most == 1:
        yield group
        return
    for index, (name, _, _) in enumerate(DIMENSIONS):
        found = [frame.layout.dimensions[index] for frame in group.frames]
        # A tag that also changes from slice to slice, as acquisition numbers may, would shatter the volumes.
        if 1 < len(set(found)) <= most and len(set(zip(places, found, strict=True))) > len(repeats):
            cause = f"{len(set(found))} {'echoes' if name == 'echo' else name + 's'} at the same positions"
            for value, frames in _keyed(group.frames, found):
                yield from _without_repeats(group.part(frames, f"{name} {value}", cause))
            return
    turns = _turns(places) if min(repeats.values()) == most else _passes(places)
    for turn, frames in _keyed(group.frames, turns):
        yield group.part(
            frames, f"repeat {turn}", f"up to {most} time points or repeats at the same positions"
        )


def _keyed(frames: list[Frame], keys: list[Item]) -> Iterator[tuple[Item, list[Frame]]]:
    for pairs in partition(zip(keys, frames, strict=True), lambda pair: pair[0]):
        yield pairs[0][0], [frame for _, frame in pairs]


def _places(frames: list[Frame]) -> list[int]:
    """Equal numbers for frames in the same plane."""
    heights = heights_mm(frames)
    ordered = np.sort(heights)
    return np.searchsorted(ordered[1:][np.diff(ordered) > _SAME_POSITION_MM], heights, side="right").tolist()


def _turns(places: list[int]) -> list[int]:
    """The how-manieth frame at its position each one is."""
    seen: Counter[int] = Counter()
    turns = []
    for place in places:
        seen[place] += 1
        turns.append(seen[place])
    return turns


def _passes(places: list[int]) -> list[int]:
    """A new pass starts when a position comes again. Counting turns would fill a gap from the next volume."""
    seen: set[int] = set()
    passes, current = [], 1
    for place in places:
        if place in seen:
            seen, current = set(), current + 1
        seen.add(place)
        passes.append(current)
    return passes
