"""Opening a SEG or RTSTRUCT, once it is known to belong to the scan."""

from collections.abc import Iterator
from pathlib import Path

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import Scan
from locvqa_core.io.dicom.files import read_dataset
from locvqa_core.io.dicom.headers import read_header
from locvqa_core.io.dicom.records import DamagedFile, Match, RegionFile, Stack
from locvqa_core.io.dicom.rtstruct import read_rtstruct
from locvqa_core.io.dicom.seg import read_seg
from locvqa_core.io.failures import FileError
from locvqa_core.io.planes import DrawnOn
from locvqa_core.io.segments import Segment, check_count


def read_dicom_segments(path: Path, scan: Scan) -> Iterator[Segment]:
    header = read_header(path)
    if isinstance(header, DamagedFile):
        raise FileError(path, header.cause)
    if not isinstance(header, RegionFile):
        raise InputError("This DICOM file is neither a SEG nor an RTSTRUCT. Pass a file that holds regions.")
    check_count(len(header.segment_names))
    drawn_on = _drawn_on(header, scan)
    if header.modality == "SEG":
        return read_seg(read_dataset(path), path, scan, drawn_on)
    return read_rtstruct(read_dataset(path), scan, drawn_on)


def _drawn_on(header: RegionFile, scan: Scan) -> DrawnOn:
    if not isinstance(scan.source, Stack):
        return DrawnOn.UNVERIFIED
    match = header.match(scan.source)
    if match is Match.NONE:
        raise InputError(
            f"The {header.modality} belongs to another scan: neither its frame of reference nor the series "
            "and images that it references match. Pass the series that it was drawn on."
        )
    return DrawnOn.SAME_PATIENT_SPACE if match is Match.FRAME_OF_REFERENCE else DrawnOn.THIS_SCAN
