"""What the SEG and SR writers share: the headers that they refer to, and DICOM's rules for text."""

import io
from importlib.metadata import version
from typing import Any

from pydicom import Dataset
from pydicom.uid import generate_uid

from locvqa_core.io.dicom.files import read_dataset
from locvqa_core.io.dicom.records import Stack

SOFTWARE = "LocVQA"
# highdicom reads each of these, but anonymisers remove them.
_MAY_BE_EMPTY = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
)


def source_headers(stack: Stack) -> dict[str, Dataset]:
    """Each file of the stack, without pixels, in slice order."""
    headers = {}
    for source in stack.slices:
        if source.file not in headers:
            header = headers[source.file] = read_dataset(source.path, stop_before_pixels=True)
            for keyword in _MAY_BE_EMPTY:
                setattr(header, keyword, str(header.get(keyword) or ""))
    return headers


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
