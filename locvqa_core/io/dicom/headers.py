"""Sorting one DICOM file by its header: an image, a region file, a document, or damaged."""

from collections.abc import Iterable
from pathlib import Path

from pydicom import Dataset, uid
from pydicom.datadict import dictionary_has_tag

from locvqa_core.io.dicom.files import ends_within_an_element, has_whole_pixel_data, is_dicom, read_dataset
from locvqa_core.io.dicom.frames import Frame, frames_of
from locvqa_core.io.dicom.records import DamagedFile, Document, RegionFile
from locvqa_core.io.dicom.tags import nested, text
from locvqa_core.io.failures import FileError, damaged, reading

_SERIES_UID_TAG = 0x0020000E
_LABEL_MAP_SEGMENTATION = "1.2.840.10008.5.1.4.1.1.66.7"
_REGION_MODALITIES: dict[str, str] = {
    uid.SegmentationStorage: "SEG",
    _LABEL_MAP_SEGMENTATION: "SEG",
    uid.RTStructureSetStorage: "RTSTRUCT",
}


def read_header(path: Path) -> list[Frame] | RegionFile | Document | DamagedFile | None:
    """None for a file that is not DICOM."""
    series_uid, instance_uid, may_be_slice = "", "", True
    try:
        with reading(path, "DICOM"):
            if not is_dicom(path):
                return None
            with path.open("rb") as stream:
                header = read_dataset(stream, stop_before_pixels=True)
                has_pixels = has_whole_pixel_data(stream, header)
            if has_pixels is not None or _goes_on_after_series_uid(header):
                series_uid, instance_uid = text(header, "SeriesInstanceUID"), text(header, "SOPInstanceUID")
            stated = text(header, "SOPClassUID") if series_uid or has_pixels else ""
            sop_class = uid.UID(stated or text(header.file_meta, "MediaStorageSOPClassUID"))
            may_be_slice = sop_class not in _REGION_MODALITIES and sop_class != uid.RTDoseStorage
            if has_pixels and may_be_slice:
                return frames_of(header, path)
            if has_pixels is False or (not has_pixels and _stops_early(header, sop_class)):
                raise damaged(path, "DICOM")
            if sop_class in _REGION_MODALITIES:
                return _region_file(header, path)
            return Document(path, sop_class.name.removesuffix(" Storage"), series_uid)
    except FileError as error:
        return DamagedFile(path, error.cause, series_uid, instance_uid, may_be_slice)


def _goes_on_after_series_uid(header: Dataset) -> bool:
    """Or the UID may be cut short, or of a wrong length, after which the bytes read as unknown tags."""
    return any(tag > _SERIES_UID_TAG and dictionary_has_tag(tag) for tag in header.keys())  # noqa: SIM118


def _stops_early(header: Dataset, sop_class: uid.UID) -> bool:
    """Of a file with no pixel data."""
    if sop_class == uid.RTStructureSetStorage:
        return ends_within_an_element(header) or "ROIContourSequence" not in header
    needs_pixels = "Image Storage" in sop_class.name or sop_class in _REGION_MODALITIES
    return needs_pixels or not header or not (sop_class.keyword or "SeriesInstanceUID" in header)


def _region_file(dataset: Dataset, path: Path) -> RegionFile:
    frames = list(nested(dataset, "ReferencedFrameOfReferenceSequence"))
    series = [*nested(dataset, "ReferencedSeriesSequence")]
    series += [
        item
        for frame in frames
        for item in nested(frame, "RTReferencedStudySequence", "RTReferencedSeriesSequence")
    ]
    instances = [
        item
        for holder in series
        for sequence in ("ReferencedInstanceSequence", "ContourImageSequence")
        for item in nested(holder, sequence)
    ] or [
        *nested(
            dataset, "PerFrameFunctionalGroupsSequence", "DerivationImageSequence", "SourceImageSequence"
        ),
        *nested(dataset, "ROIContourSequence", "ContourSequence", "ContourImageSequence"),
    ]
    return RegionFile(
        path,
        _REGION_MODALITIES[text(dataset, "SOPClassUID")],
        text(dataset, "SOPInstanceUID"),
        text(dataset, "SeriesInstanceUID"),
        tuple(segment_names(dataset).values()),
        _uids([dataset, *frames], "FrameOfReferenceUID")
        | _uids(nested(dataset, "StructureSetROISequence"), "ReferencedFrameOfReferenceUID"),
        _uids(series, "SeriesInstanceUID"),
        _uids(instances, "ReferencedSOPInstanceUID"),
    )


def segment_names(dataset: Dataset) -> dict[int, str]:
    """By ROI or segment number, without a label map's background."""
    if text(dataset, "SOPClassUID") == uid.RTStructureSetStorage:
        rois = dataset.StructureSetROISequence
        return {int(roi.ROINumber): text(roi, "ROIName") or f"ROI {roi.ROINumber}" for roi in rois}
    background = dataset.get("PixelPaddingValue", 0) if dataset.SegmentationType == "LABELMAP" else None
    return {
        segment.SegmentNumber: text(segment, "SegmentLabel") or f"segment {segment.SegmentNumber}"
        for segment in dataset.SegmentSequence
        if segment.SegmentNumber != background
    }


def _uids(items: Iterable[Dataset], keyword: str) -> frozenset[str]:
    return frozenset(filter(None, (text(item, keyword) for item in items)))
