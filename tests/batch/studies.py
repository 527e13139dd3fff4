"""Small made-up PACS exports, and a way to run the command line on them."""

import csv
import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

import nibabel
import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from locvqa_core.cli.main import main

PATIENT = {"PatientName": "Müllerson^Testa", "PatientID": "ID-774411", "PatientBirthDate": "19510203"}
SECRETS = ["Müllerson", "M\\u00fcllerson", "Testa", "774411", "19510203"]
VOLUME, MEAN = "What is the volume of this region?", "What is the mean of this region?"


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def locvqa(*args):
    out, err = io.StringIO(), io.StringIO()
    try:
        with redirect_stdout(out), redirect_stderr(err), patch("sys.argv", ["locvqa", *map(str, args)]):
            main()
    except SystemExit as exit_:
        return Outcome(exit_.code, out.getvalue(), err.getvalue())


def batch(folder, out, *args):
    """In this process, which is quick; the worker tests cover the rest."""
    return locvqa("batch", folder, "--out", out, "--workers", 0, *args)


def table(out):
    with (out / "answers.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def columns(out, *names):
    return [tuple(row[name] for name in names) for row in table(out)]


def save(path, sop_class, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.update({"SpecificCharacterSet": "ISO_IR 100", "SOPClassUID": sop_class, **PATIENT})
    dataset.update({"SOPInstanceUID": uid.generate_uid(), "StudyInstanceUID": "1.2.826.1", **tags})
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return dataset


def write_series(folder, series_uid, hu=40, heights=(0, 5, 10, 15), sop_class=uid.CTImageStorage, **tags):
    """Slices of 16 rows and 24 columns of 2 mm pixels. Slice z holds hu + z."""
    for z, height in enumerate(heights):
        standard = {
            "Modality": "CT",
            "SeriesInstanceUID": series_uid,
            "SOPInstanceUID": f"{series_uid}.{z + 1}",
            "FrameOfReferenceUID": f"{series_uid}.999",
            "InstanceNumber": len(heights) - z,
            "ImagePositionPatient": [0, 0, height],
            "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
            "PixelSpacing": [2, 2],
            "SliceThickness": 5,
            "Rows": 16,
            "Columns": 24,
            "SamplesPerPixel": 1,
            "PhotometricInterpretation": "MONOCHROME2",
            "BitsAllocated": 16,
            "BitsStored": 16,
            "HighBit": 15,
            "PixelRepresentation": 1,
            "RescaleSlope": 1,
            "RescaleIntercept": 0,
            "PixelData": np.full((16, 24), hu + z, "<i2").tobytes(),
        }
        kept = {key: value for key, value in (standard | tags).items() if value is not None}
        save(folder / f"IM{len(heights) - z}", sop_class, **kept)


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def write_contours(path, frame_uid, series_uid=None, squares=(("liver", 2, 5),)):
    """An RTSTRUCT of (name, first pixel, side) squares on slices 1 and 2: each is side² x 0.04 mL."""
    rois, contours = [], []
    for number, (name, first, side) in enumerate(squares, 1):
        low, high = 2 * first - 1, 2 * (first + side) - 1
        corners = [(low, low), (high, low), (high, high), (low, high)]
        outlines = [
            item(
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=4,
                ContourData=[value for corner in corners for value in (*corner, height)],
            )
            for height in ((5, 10) if side else ())
        ]
        rois.append(item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame_uid))
        contours.append(item(ReferencedROINumber=number, ContourSequence=outlines))
    frame = item(FrameOfReferenceUID=frame_uid)
    if series_uid:
        frame.RTReferencedStudySequence = [
            item(RTReferencedSeriesSequence=[item(SeriesInstanceUID=series_uid)])
        ]
    return save(
        path,
        uid.RTStructureSetStorage,
        Modality="RTSTRUCT",
        SeriesInstanceUID=uid.generate_uid(),
        ReferencedFrameOfReferenceSequence=[frame],
        StructureSetROISequence=rois,
        ROIContourSequence=contours,
    )


def write_study(folder, series_uid, hu=40, **options):
    write_series(folder / "ct", series_uid, hu)
    return write_contours(folder / "rt.dcm", f"{series_uid}.999", series_uid, **options)


def write_nifti(path, voxels_zyx):
    """With 10 mm voxels, so that each is 1 mL."""
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(voxels_zyx.T, np.diag([10.0, 10, 10, 1])), path)


def write_nifti_pair(scan_path, mask_path, voxel_count=3):
    write_nifti(scan_path, np.random.default_rng(0).integers(-1000, 500, (4, 6, 8), np.int16))
    mask = np.zeros((4, 6, 8), np.uint8)
    mask[1:3, 2, :voxel_count] = 1
    write_nifti(mask_path, mask)
