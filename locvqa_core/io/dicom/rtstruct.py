"""RT Structure Sets. Contours are placed by position, as their slice references are often stale."""

from collections.abc import Iterator

import numpy as np
from pydicom import Dataset

from locvqa_core.errors import InputError
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.io.contours import fill, flatten
from locvqa_core.io.dicom.headers import segment_names
from locvqa_core.io.dicom.tags import nested, text
from locvqa_core.io.planes import DrawnOn, layers_of, require_slices
from locvqa_core.io.segments import Segment, UnusableSegment, attempt, empty


def read_rtstruct(dataset: Dataset, scan: Scan, drawn_on: DrawnOn) -> Iterator[Segment]:
    contours: dict[int, list[Dataset]] = {}
    for roi in dataset.get("ROIContourSequence", ()):
        contours.setdefault(int(roi.ReferencedROINumber), []).extend(nested(roi, "ContourSequence"))
    frames = {
        int(roi.ROINumber): text(roi, "ReferencedFrameOfReferenceUID")
        for roi in dataset.StructureSetROISequence
    }
    scan_frame = getattr(scan.source, "frame_of_reference_uid", None)
    spans_frames = len(set(frames.values()) - {""}) > 1
    return (
        UnusableSegment(
            name, f"The region '{name}' was drawn in another frame of reference. Pass its own series."
        )
        if spans_frames and frames[number] != scan_frame
        else attempt(_region, name, contours.get(number, []), scan, drawn_on)
        for number, name in segment_names(dataset).items()
    )


def _region(name: str, items: list[Dataset], scan: Scan, drawn_on: DrawnOn) -> Region:
    if not items:
        raise empty(name)
    closed = [
        _points(item) for item in items if text(item, "ContourGeometricType").upper().startswith("CLOSED")
    ]
    # By the even-odd rule, a contour that was saved twice would erase itself.
    closed = list({points.tobytes(): points for points in closed if len(points) > 2}.values())
    if not closed:
        raise InputError(f"The region '{name}' has only points or open lines, which enclose nothing.")
    contours = flatten(name, closed, scan)
    layers = layers_of(name, contours.planes, drawn_on)
    require_slices(name, contours.planes, layers, scan)
    return fill(name, contours, layers, scan)


def _points(item: Dataset) -> np.ndarray:
    # pydicom would build an object for each of a body outline's half a million numbers.
    value = item.get_item("ContourData").value or []
    if isinstance(value, bytes):
        value = value.rstrip(b" \0").split(b"\\")
    return np.array(value, float).reshape(-1, 3)
