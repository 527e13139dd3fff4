"""A file or folder's content as lines of text. No patient tag is read."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import Index3, Spacing
from locvqa_core.io.dicom.listing import list_dicom
from locvqa_core.io.dicom.records import Listing, Match, RegionFile, Series, Stack
from locvqa_core.io.failures import FileError, reading
from locvqa_core.io.formats import Format, format_by_name, format_of, read_volume
from locvqa_core.io.label_maps import labels_of
from locvqa_core.io.markups import load_markups
from locvqa_core.io.scans import scan_of

_MAX_LISTED_IMAGES = 30
_MAX_LIKELY_LABELS = 200


def describe(path: Path) -> list[str]:
    kind = format_of(path)
    if kind is not Format.DICOM:
        return _file(path, kind)
    listing = list_dicom(path)
    if not path.is_dir() and listing.damaged and not listing.series:
        raise FileError(listing.damaged[0].path, listing.damaged[0].cause)
    lines = list(_listing(listing, (path if path.is_dir() else path.parent).absolute()))
    if not lines:
        raise FileError(path, "The folder holds no images or region files. Check the path.")
    return lines


def _listing(listing: Listing, root: Path) -> Iterator[str]:
    for series in listing.series:
        yield from _series(series, root)
    for file in listing.region_files:
        yield f"{file.modality} {file.path.relative_to(root)}"
        yield from _owners(file, listing)
        yield from _segments(file.segment_names)
    for damaged in listing.damaged:
        yield f"Unreadable {damaged.path.relative_to(root)}: {damaged.cause}"
    for name, count in Counter(document.sop_class_name for document in listing.documents).items():
        yield f"Not an image: {name} ({count})"
    yield from _other_files(listing.other_files, root)


def _series(series: Series, root: Path) -> Iterator[str]:
    number = "" if series.number is None else series.number
    yield " ".join(f"Series {number} {series.stacks[0].kind.modality or ''} {series.description}".split())
    if series.ambiguity:
        yield f"  Not one volume: it has {series.ambiguity}."
    for file in series.damaged:
        yield f"  Cannot be opened, because of {file.path.relative_to(root)}: {file.cause}"
    for stack in series.stacks:
        yield f"  --series {stack.id}"
        yield from (f"      {line}" for line in _stack(stack))


def _stack(stack: Stack) -> Iterator[str]:
    kind = stack.kind
    affine = None if stack.affine is None else np.array(stack.affine)
    facts = [_grid(stack.shape_zyx, stack.spacing_mm, affine), kind.unit, stack.label]
    facts += ["localizer" * kind.is_localizer, "picture" * kind.is_picture, "set aside" * stack.is_set_aside]
    yield ", ".join(filter(None, facts))
    yield from stack.notes
    if kind.refusal:
        yield f"Cannot be opened: {kind.refusal}"


def _grid(shape_zyx: Index3, spacing_mm: Spacing, affine: np.ndarray | None) -> str:
    spacing = " x ".join(f"{step:.4g}" for step in spacing_mm if step)
    plane = "no patient orientation"
    if affine is not None:
        plane = ("sagittal", "coronal", "axial")[np.abs(np.cross(affine[:3, 0], affine[:3, 1])).argmax()]
    size = " x ".join(map(str, shape_zyx[::-1]))
    return f"{size}, {spacing + ' mm' if spacing else 'spacing unknown'}, {plane}"


def _owners(file: RegionFile, listing: Listing) -> Iterator[str]:
    matches = {stack.id: file.match(stack) for series in listing.series for stack in series.main_stacks}
    best = max(matches.values(), default=Match.NONE)
    if best is not Match.NONE:
        yield from (f"  fits --series {stack_id}" for stack_id, match in matches.items() if match is best)
    elif matches:
        yield "  fits no series here"


def _segments(names: Iterable[str]) -> list[str]:
    return [f"  segment: {name}" for name in names]


def _other_files(paths: Iterable[Path], root: Path) -> Iterator[str]:
    """Only Slicer's region files are opened, since a folder may hold thousands of volumes."""
    images = []
    for path in paths:
        kind = format_by_name(path)
        if kind and path.name.lower().endswith((".seg.nrrd", ".mrk.json")):
            try:
                title, *rest = _file(path, kind)
                yield from (f"{title} {path.relative_to(root)}", *rest)
            except FileError as error:
                yield f"Unreadable {path.relative_to(root)}: {error.cause}"
        elif kind not in (None, Format.MARKUPS):
            images.append(path)
    yield from (f"Image or mask {path.relative_to(root)}" for path in images[:_MAX_LISTED_IMAGES])
    if len(images) > _MAX_LISTED_IMAGES:
        yield f"... and {len(images) - _MAX_LISTED_IMAGES:,} more images or masks"


def _file(path: Path, kind: Format) -> list[str]:
    with reading(path, "an image or region file"):
        if kind is Format.MARKUPS:
            return [
                "Markups",
                *_segments(f"{name} ({markup.get('type')})" for name, markup in load_markups(path)),
            ]
        volume = read_volume(path, kind)
        if volume.is_slicer_segmentation:
            return ["Segmentation", *_segments(label.name for label in labels_of(path, volume))]
        scan = scan_of(volume)
        lines = [f"Image, {_grid(scan.shape_zyx, scan.spacing_mm, scan.affine)}"]
        try:
            labels = labels_of(
                path, read_volume(path, kind, is_mask=True) if volume.picture_format else volume
            )
        except InputError:
            return lines  # It is an image, and no mask.
        if len(labels) > _MAX_LIKELY_LABELS:
            return lines
        return [*lines, "As a mask:", *_segments(label.name for label in labels)]
