"""Building a series' stacks from its frames."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from locvqa_core.imaging.scan import Spacing, spacing_of
from locvqa_core.io.dicom.files import pixel_bytes, read_dataset
from locvqa_core.io.dicom.frames import Frame
from locvqa_core.io.dicom.grouping import Group, group_frames, heights_mm, partition
from locvqa_core.io.dicom.records import Series, Stack
from locvqa_core.io.dicom.spacing import even_runs
from locvqa_core.io.failures import FileError, reading


def build_series(uid: str, frames: list[Frame]) -> Series:
    frames = sorted(
        frames, key=lambda f: (f.instance_number, f.source.sop_instance_uid, f.source.frame_number or 0)
    )
    distinct = _without_copies(frames)
    groups = [run for group in group_frames(distinct) for run in _evenly_spaced(group)]
    aside = [] if all(map(_is_accessory, groups)) else list(filter(_is_accessory, groups))
    main = [group for group in groups if not (aside and _is_accessory(group))]
    notes = []
    if len(distinct) < len(frames):
        notes.append(f"Duplicate copies of slices were ignored ({len(frames) - len(distinct)}).")
    if aside:
        notes.append(f"A localizer or picture in the series was set aside ({len(aside)}).")
    stacks = tuple(
        _stack(group, uid, f"{uid}:{index}" if len(groups) > 1 else uid, index > len(main), notes)
        for index, group in enumerate(main + aside, 1)
    )
    layout = main[0].frames[0].layout
    return Series(uid, layout.series_number, layout.series_description, stacks, _ambiguity(main))


def _is_accessory(group: Group) -> bool:
    kind = group.frames[0].layout.kind
    return kind.is_localizer or kind.is_picture


def _without_copies(frames: list[Frame]) -> list[Frame]:
    """UIDs do not settle it: anonymisers give copies new UIDs, and different images the same one."""
    content = cache(_pixel_digest)
    kept: list[Frame] = []
    for twins in partition(
        frames, lambda f: (f.layout, f.position, f.instance_number, f.source.frame_number, f.source.slope)
    ):
        kept += twins if len(twins) == 1 else _distinct(twins, content)
    return kept


def _distinct(twins: list[Frame], content: Callable[[Path], tuple[str, bytes]]) -> Iterator[Frame]:
    """A copy has the same pixel bytes, or the same UID in another compression."""
    seen = set()
    first_syntax: dict[str, str] = {}
    for frame in twins:
        syntax, digest = content(frame.source.path)
        if first_syntax.setdefault(frame.source.sop_instance_uid, syntax) == syntax and digest not in seen:
            yield frame
        seen.add(digest)


def _pixel_digest(path: Path) -> tuple[str, bytes]:
    """The transfer syntax, and a hash of the stored pixels."""
    try:
        with reading(path, "DICOM"):
            dataset = read_dataset(path)
            return dataset.file_meta.TransferSyntaxUID, hashlib.sha256(pixel_bytes(dataset)).digest()
    except FileError:
        return "", bytes(path)  # Equal to no other file; decoding will report it.


def _evenly_spaced(group: Group) -> Iterator[Group]:
    if group.frames[0].position is None:
        yield group
        return
    heights = heights_mm(group.frames)
    frames = [group.frames[index] for index in np.argsort(heights)]
    runs = even_runs(np.array([frame.position for frame in frames]))
    if len(runs) == 1:
        yield replace(group, frames=frames)
        return
    steps = np.diff(np.sort(heights))
    cause = (
        f"uneven slice spacing (steps of {steps.min():.4g} to {steps.max():.4g} mm; slices may be missing)"
    )
    if np.ptp(steps) < 0.02:
        cause = "slices that are shifted unevenly within their planes"
    for run in runs:
        label = f"slices {run.start + 1}-{run.stop} of {len(frames)}"
        yield group.part(frames[run.start : run.stop], label, cause)


def _ambiguity(groups: list[Group]) -> str | None:
    if len(groups) == 1:
        return None
    causes = list(dict.fromkeys(cause for group in groups for cause in group.causes))
    firsts = [group.frames[0] for group in groups]
    orientations = np.array([frame.layout.orientation for frame in firsts if frame.position])
    if len(orientations) and np.ptp(orientations, axis=0).max() > 5e-4:
        causes.insert(0, "slices of different orientations")
    elif len(orientations) < len(groups):
        causes.append("separate images with no position in the patient")
    return " and ".join(causes[:3]) or "images of different sizes or kinds"


def _stack(group: Group, series_uid: str, stack_id: str, is_set_aside: bool, notes: list[str]) -> Stack:
    layout = group.frames[0].layout
    affine = _affine(group.frames)
    spacing: Spacing = (None, None, None)
    if affine is not None:
        spacing = spacing_of(affine, (len(group.frames), layout.kind.rows, layout.kind.columns))
    elif layout.spacing_xy_mm:
        spacing = (layout.spacing_xy_mm[0], layout.spacing_xy_mm[1], None)
    return Stack(
        id=stack_id,
        label=", ".join(group.labels),
        series_uid=series_uid,
        frame_of_reference_uid=layout.frame_of_reference_uid,
        kind=layout.kind,
        slices=tuple(frame.source for frame in group.frames),
        affine=None if affine is None else tuple(map(tuple, affine.tolist())),
        spacing_mm=spacing,
        is_set_aside=is_set_aside,
        notes=tuple(filter(None, [*(() if is_set_aside else notes), layout.note])),
    )


def _affine(frames: list[Frame]) -> np.ndarray | None:
    """The z axis runs from slice to slice, which keeps a gantry tilt. No spacing tag is trusted."""
    first, last = frames[0], frames[-1]
    if first.position is None:
        return None
    cosines = np.array(first.layout.orientation).reshape(2, 3)
    affine = np.eye(4)
    affine[:3, :2] = cosines.T * np.array(first.layout.spacing_xy_mm)
    if len(frames) > 1:
        affine[:3, 2] = (np.array(last.position) - first.position) / (len(frames) - 1)
    else:
        affine[:3, 2] = np.cross(*cosines) / np.linalg.norm(np.cross(*cosines))
    affine[:3, 3] = first.position
    return affine
