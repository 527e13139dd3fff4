"""What the SEG and SR writers share: the headers that they refer to, and DICOM's rules for text."""

import io
import uuid
from importlib.metadata import version
from typing import Any

from pydicom import Dataset
from pydicom.config import RAISE
from pydicom.uid import generate_uid
from pydicom.valuerep import validate_value

from locvqa_core.io.dicom.files import read_dataset
from locvqa_core.io.dicom.records import Stack

SOFTWARE = "LocVQA"
_STUDY_FACTS = ("PatientBirthDate", "AccessionNumber", "StudyID", "StudyDate", "StudyTime")
# highdicom reads each of these, but anonymisers remove them.
_MAY_BE_EMPTY = ("PatientID", "PatientName", "PatientSex", *_STUDY_FACTS)
_DISPENSABLE = ("PatientAge", "StudyDescription", *_STUDY_FACTS)


def source_headers(stack: Stack) -> dict[str, Dataset]:
    """Each file of the stack, without pixels, in slice order."""
    headers = {}
    for source in stack.slices:
        if source.file not in headers:
            headers[source.file] = read_dataset(source.path, stop_before_pixels=True)
            _make_valid(headers[source.file], stack)
    return headers


def _make_valid(header: Dataset, stack: Stack) -> None:
    """Our files inherit these values, and an archive may reject them for a fault that it forgave the scan."""
    for keyword in _MAY_BE_EMPTY:
        setattr(header, keyword, str(header.get(keyword) or ""))
    for keyword in _DISPENSABLE:
        if header.get(keyword):
            try:
                validate_value(header[keyword].VR, str(header[keyword].value), RAISE)
            except ValueError:
                header[keyword].clear()
    if header.PatientSex not in ("M", "F", "O"):
        header.PatientSex = ""
    if header.get("PatientIdentityRemoved") == "YES" and not header.get("DeidentificationMethod"):
        header.DeidentificationMethod = "not stated"
    if stack.affine is not None and not header.get("FrameOfReferenceUID"):
        header.FrameOfReferenceUID = f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, stack.series_uid).int}"
    header.pop("SpacingBetweenSlices", None)  # often wrong, even negative; the positions give it
    if not header.get("SliceThickness"):
        header.SliceThickness = f"{stack.spacing_mm[2] or 1:.6g}"  # a SEG must state a nominal one
    if "PerFrameFunctionalGroupsSequence" in header and "SharedFunctionalGroupsSequence" in header:
        # highdicom looks for these among the shared groups alone; a stack's frames all have the same.
        frame = header.PerFrameFunctionalGroupsSequence[(stack.slices[0].frame_number or 1) - 1]
        for keyword in {"PixelMeasuresSequence", "PlaneOrientationSequence"}.intersection(frame.dir()):
            header.SharedFunctionalGroupsSequence[0].add(frame[keyword])


def new_series(series_number: int, description: str) -> dict[str, Any]:
    """highdicom's arguments for the only instance of a new series."""
    return {
        "series_instance_uid": generate_uid(None),
        "sop_instance_uid": generate_uid(None),
        "series_number": series_number,
        "instance_number": 1,
        "series_description": description,
        "manufacturer": SOFTWARE,
        "manufacturer_model_name": SOFTWARE,
        "software_versions": version("locvqa"),
        "device_serial_number": "0",
        "specific_character_set": "ISO_IR 192",
    }


def one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text).strip() or "-"


def long_string(text: str) -> str:
    """DICOM's LO: at most 64 bytes, and no backslash, which separates values."""
    encoded = one_line(text).replace("\\", "/").encode()
    return encoded.decode() if len(encoded) <= 64 else encoded[:61].decode(errors="ignore") + "..."


def file_bytes(dataset: Dataset) -> bytes:
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()
