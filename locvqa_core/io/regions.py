"""Opening a region file of any supported format."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from locvqa_core.errors import InputError
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.io.failures import FileError, reading
from locvqa_core.io.formats import Format, format_of, read_volume
from locvqa_core.io.segments import Segment, UnusableSegment, check_extent


def read_regions(path: str | PathLike[str], scan: Scan) -> list[Region]:
    """One Region per segment of a label map, .seg.nrrd, SEG, RTSTRUCT, markups file or picture mask.

    A segment that is empty or cannot be placed is left out with a warning; `read_segments` lists it.

    Raises:
        InputError: The file is damaged, belongs to another scan, or has no usable segment.
    """
    segments = read_segments(path, scan)
    regions = [segment for segment in segments if isinstance(segment, Region)]
    reasons = [segment.reason for segment in segments if isinstance(segment, UnusableSegment)]
    if not regions:
        others = f" None of the file's {len(reasons)} segments can be used." if len(reasons) > 1 else ""
        raise FileError(Path(path), reasons[0] + others)
    for reason in reasons:
        warnings.warn(reason, stacklevel=2)
    return regions


def read_segments(path: str | PathLike[str], scan: Scan) -> list[Segment]:
    """Every segment in file order, as a Region or as the reason why it gives none. Never an empty list."""
    path = Path(path)
    kind = format_of(path)
    if path.is_dir():
        raise FileError(path, "This is a folder. Pass the region file itself; `locvqa inspect` lists them.")
    with reading(path, "a region file"):
        segments, voxel_count = [], 0
        for segment in _read(path, kind, scan):
            voxel_count += segment.crop.size if isinstance(segment, Region) else 0
            check_extent(voxel_count)
            segments.append(segment)
        if not segments:
            raise InputError("The file is empty: it has no segments. Draw one and save it again.")
    return segments


def _read(path: Path, kind: Format, scan: Scan) -> Iterable[Segment]:
    if kind is Format.DICOM:
        from locvqa_core.io.dicom.regions import read_dicom_segments

        return read_dicom_segments(path, scan)
    if kind is Format.MARKUPS:
        from locvqa_core.io.markups import read_markups

        return read_markups(path, scan)
    from locvqa_core.io.label_maps import read_label_map

    return read_label_map(path, read_volume(path, kind, is_mask=True), scan)
