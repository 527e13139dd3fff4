"""One entry of a region file: a Region, or the reason why it gives none."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from locvqa_core.errors import InputError
from locvqa_core.imaging.region import Region

MAX_SEGMENTS = 2000
MAX_BOXED_VOXELS = 2**32


@dataclass(frozen=True)
class UnusableSegment:
    """`reason` is a whole message, and names the segment."""

    name: str
    reason: str

    @property
    def is_empty(self) -> bool:
        return self.reason == str(empty(self.name))


Segment = Region | UnusableSegment


def attempt(build: Callable[..., Region], name: str, *arguments: Any) -> Segment:
    """Call `build(name, *arguments)`, so that one bad segment does not cost the user the others."""
    try:
        return build(name, *arguments)
    except InputError as error:
        return UnusableSegment(name, str(error))


def empty(name: str) -> InputError:
    return InputError(f"The region '{name}' is empty. Mark at least one voxel.")


def off_scan(name: str) -> InputError:
    return InputError(f"The region '{name}' does not overlap the scan. Check that it was drawn on this scan.")


def check_count(count: int) -> None:
    if count > MAX_SEGMENTS:
        raise InputError(
            f"The file has {count:,} labels or segments, and the limit is {MAX_SEGMENTS:,}. "
            "Check that it is a mask and not a scan."
        )


def check_extent(boxed_voxels: int) -> None:
    """A region costs a byte for each voxel of its bounding box."""
    if boxed_voxels > MAX_BOXED_VOXELS:
        raise InputError(
            f"The segments are too large: their bounding boxes may hold {MAX_BOXED_VOXELS:,} voxels in all. "
            "Check that the file is a mask and not a scan, or save fewer segments in it."
        )


def name_from_file(path: Path) -> str:
    name = path.name
    for ending in (".gz", ".nii", ".nrrd", ".seg", ".json", ".mrk"):
        if name.lower().endswith(ending):
            name = name[: -len(ending)]
    return path.stem if name == path.name else name
