"""Telling patients apart without keeping who they are."""

from locvqa_core.files import digest
from locvqa_core.io.dicom.files import read_dataset
from locvqa_core.io.dicom.records import Stack
from locvqa_core.io.dicom.tags import text
from locvqa_core.io.failures import reading


def patient_code(stack: Stack) -> str:
    """Equal for scans of one patient. Where the tags were blanked, each study counts as a patient."""
    path = stack.slices[0].path
    with reading(path, "DICOM"):
        header = read_dataset(path, stop_before_pixels=True)
        return digest(text(header, "PatientID") or text(header, "PatientName").strip("^") or stack.study_uid)
