import json
import shutil
import subprocess
import sysconfig

import numpy as np
import pydicom
import pytest
from pydicom.data import get_testdata_file

import locvqa_core as lv
from locvqa_core.engine.answer import Answer, Status
from locvqa_core.reports import dicom_seg
from locvqa_core.reports.dicom_sr import dicom_files
from tests.batch.studies import MEAN, PATIENT, VOLUME, write_series

YES = Answer(
    "liver?", Status.ANSWERED, "yes", 0.97, understood_as="Is there liver in this region?", model="m"
)
UNSURE = Answer("Is there spleen?", Status.UNSURE, "yes", 0.6, reason="The evidence is weak.", model="m")
DECLINED = Answer("Is it \\ benign, ü? " * 9, Status.DECLINED, reason="Not known.")


def box_files(path, boxes):
    scan = lv.read_scan(path)
    findings = [(lv.Region.from_box(scan, *corners, name), [YES]) for name, corners in boxes.items()]
    return dicom_files(scan.source, findings)


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def tool(name):
    return shutil.which(name) or shutil.which(name, path=sysconfig.get_path("scripts")) or pytest.skip(name)


def errors_in(path):
    check = subprocess.run([tool("dciodvfy"), path], capture_output=True, text=True, errors="replace")
    assert "Segmentation" in check.stderr or "Comprehensive3DSR" in check.stderr
    return [line for line in check.stderr.splitlines() if "Error" in line]


@pytest.fixture
def scan(tmp_path):
    write_series(tmp_path / "ct", "1.2.826.5", ImageOrientationPatient=[1, 0, 0, 0, -1, 0])
    return lv.read_scan(tmp_path / "ct")


@pytest.fixture
def regions(scan):
    return [
        lv.Region.from_box(scan, (1, 2, 0), (5, 6, 1), "liver"),
        lv.Region.from_sphere(scan, (6, 5, 2), 7, "Läsion \\ " + "é" * 60),
    ]


@pytest.fixture
def written(scan, regions, engine, tmp_path):
    measured = [engine.ask(scan, regions[0], question) for question in (VOLUME, MEAN)]
    findings = [(regions[0], [YES, *measured]), (regions[1], [UNSURE, DECLINED]), (None, [YES])]
    return write(tmp_path / "out", dicom_files(scan.source, findings))


def test_the_files_are_valid_dicom(written):
    assert errors_in(written / "sr.dcm") == errors_in(written / "seg.dcm") == []
    assert subprocess.run([tool("dsrdump"), written / "sr.dcm"], capture_output=True).returncode == 0
    assert {str(pydicom.dcmread(path).PatientName) for path in written.iterdir()} == {PATIENT["PatientName"]}


def test_another_program_reads_back_the_answers_and_their_segments(written):
    command = [
        tool("tid1500reader"),
        "--inputDICOM",
        written / "sr.dcm",
        "--outputMetadata",
        written / "sr.json",
    ]
    subprocess.run(command, check=True, capture_output=True)
    liver, lesion, whole = json.loads((written / "sr.json").read_bytes())["Measurements"]
    seg_uid = pydicom.dcmread(written / "seg.dcm").SOPInstanceUID
    places = [(group["segmentationSOPInstanceUID"], group["ReferencedSegment"]) for group in (liver, lesion)]
    assert places == [(seg_uid, 1), (seg_uid, 2)]
    assert (liver["TrackingIdentifier"], whole["TrackingIdentifier"]) == ("liver", "whole scan")
    numbers = {
        item["quantity"]["CodeMeaning"]: (float(item["value"]), item["units"]["CodeValue"])
        for item in liver["measurementItems"]
    }
    assert numbers == {
        "P(yes): Is there liver in this region?": (0.97, "1"),
        "Volume": (pytest.approx(1.0), "ml"),
        "Attenuation Coefficient": (42.5, "[hnsf'U]"),
    }
    found, *_ = liver["qualitativeEvaluations"]
    assert found["conceptCode"]["CodeMeaning"] == YES.understood_as
    assert found["conceptValue"]["CodeMeaning"] == "Yes"
    unsure, declined, comment, _ = (item["conceptValue"] for item in lesion["qualitativeEvaluations"])
    assert unsure["CodeMeaning"] == declined["CodeMeaning"] == "Undetermined"
    assert "leaning to yes" in comment and UNSURE.reason in comment


def test_overlapping_regions_come_back_voxel_for_voxel(written, scan, regions):
    assert (regions[0].mask & regions[1].mask).any()
    for read, region in zip(lv.read_regions(written / "seg.dcm", scan), regions, strict=True):
        assert np.array_equal(read.mask, region.mask)


def test_regions_too_large_for_one_seg_go_into_several(scan, regions, tmp_path, monkeypatch):
    monkeypatch.setattr(dicom_seg, "MAX_ARRAY_BYTES", 1)
    folder = write(tmp_path / "out", dicom_files(scan.source, [(region, [YES]) for region in regions]))
    (second,) = lv.read_regions(folder / "seg-2.dcm", scan)
    assert np.array_equal(second.mask, regions[1].mask)
    assert pydicom.dcmread(folder / "seg-2.dcm").SOPInstanceUID.encode() in (folder / "sr.dcm").read_bytes()


@pytest.mark.filterwarnings("ignore:The string")
@pytest.mark.parametrize("name", ["explicit_VR-UN.dcm", "eCT_Supplemental.dcm", "RG3_J2KI.dcm"])
def test_real_sources_give_valid_files_with_the_region_in_place(name, tmp_path):
    path, corners = get_testdata_file(name), ((10, 20, 0), (30, 25, 0))
    folder, scan = write(tmp_path, box_files(path, {"box": corners})), lv.read_scan(path)
    (region,) = lv.read_regions(folder / "seg.dcm", scan)
    assert np.array_equal(region.mask, lv.Region.from_box(scan, *corners).mask)
    assert errors_in(folder / "sr.dcm") == errors_in(folder / "seg.dcm") == []


@pytest.mark.filterwarnings("ignore")
def test_faults_in_the_scans_headers_are_not_inherited(tmp_path):
    faults = {"PatientAge": "0Y", "StudyID": "x" * 20, "PatientSex": "U", "PatientIdentityRemoved": "YES"}
    write_series(tmp_path / "ct", "1.2.826.5", FrameOfReferenceUID=None, SpacingBetweenSlices=-5, **faults)
    folder = write(tmp_path / "out", box_files(tmp_path / "ct", {"box": ((1, 1, 1), (2, 2, 2))}))
    assert errors_in(folder / "sr.dcm") == errors_in(folder / "seg.dcm") == []


def test_regions_that_do_not_overlap_come_back_voxel_for_voxel(scan, regions, tmp_path):
    apart = [regions[0], lv.Region.from_mask(scan, regions[1].mask & ~regions[0].mask, "rest")]
    written = write(tmp_path / "out", dicom_files(scan.source, [(region, [YES]) for region in apart]))
    found = lv.read_regions(written / "seg.dcm", scan)
    assert [each.mask.tobytes() for each in found] == [each.mask.tobytes() for each in apart]
