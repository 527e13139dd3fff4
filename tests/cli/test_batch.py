import json
import shutil

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid

from tests.batch.studies import (
    MEAN,
    SECRETS,
    VOLUME,
    batch,
    columns,
    locvqa,
    save,
    table,
    write_contours,
    write_nifti,
    write_nifti_pair,
    write_series,
    write_study,
)


@pytest.fixture
def pacs(tmp_path):
    return tmp_path / "pacs"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_each_series_is_asked_about_with_its_own_regions(pacs, out):
    write_series(pacs / "a", "1.1", hu=40)
    write_series(pacs / "b", "1.2", hu=-80)
    write_contours(pacs / "a" / "drawn-on-b", "1.2.999", "1.2", [("liver", 2, 5), ("spleen", 8, 2)])
    assert batch(pacs, out, "--question", VOLUME, MEAN).status == 0
    found = [(row["series"], row["region"], float(row["value"]), row["unit"]) for row in table(out)]
    assert found[1:] == [
        ("1.1", "whole scan", 41.5, "HU"),
        ("1.2", "liver", pytest.approx(1.0), "mL"),
        ("1.2", "liver", -78.5, "HU"),
        ("1.2", "spleen", pytest.approx(0.16), "mL"),
        ("1.2", "spleen", -78.5, "HU"),
    ]
    lines = [json.loads(line) for line in (out / "answers.jsonl").read_text().splitlines()]
    assert [line["value"] for line in lines[1:]] == [value for _, _, value, _ in found[1:]]


def test_each_stack_is_asked_about_on_its_own_and_says_so(pacs, out):
    write_series(pacs, "1.1", hu=0, heights=(0, 5, 10, 40, 45, 50))
    batch(pacs, out, "-q", MEAN)
    assert columns(out, "series", "value") == [("1.1", "1.0"), ("1.1", "4.0")]
    assert len({row["stack"] for row in table(out)}) == 2
    assert all("uneven" in row["notes"] for row in table(out))


def test_scouts_dose_reports_and_documents_are_skipped(pacs, out):
    write_study(pacs, "1.1")
    write_series(pacs / "scout", "1.2", heights=[0], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    capture = uid.SecondaryCaptureImageStorage
    write_series(pacs / "dose", "1.3", heights=[0], sop_class=capture, ImagePositionPatient=None)
    save(pacs / "letter", uid.EncapsulatedPDFStorage, SeriesInstanceUID="1.4", SeriesNumber=4, Modality="DOC")
    (pacs / "README.txt").write_text("Exported by the viewer")
    assert batch(pacs, out, "-q", VOLUME).status == 0
    statuses = dict(columns(out, "series", "status"))
    assert statuses == {"1.1": "answered", "1.2": "skipped", "1.3": "skipped", "1.4": "skipped"}


def test_a_broken_series_is_an_error_row_and_the_run_goes_on(pacs, out):
    write_study(pacs / "a", "1.1")
    write_study(pacs / "b", "1.2")
    broken = pacs / "a" / "ct" / "IM1"
    broken.write_bytes(broken.read_bytes()[:-100])
    assert batch(pacs, out, "-q", VOLUME).status == 1
    assert columns(out, "series", "status") == [("1.1", "error"), ("1.2", "answered")]
    assert "truncated" in table(out)[0]["reason"]


def test_a_region_file_that_fits_two_series_is_an_error_until_a_filter_chooses(pacs, out):
    write_series(pacs / "a", "1.1", FrameOfReferenceUID="1.9", SeriesDescription="Arterial")
    write_series(pacs / "b", "1.2", FrameOfReferenceUID="1.9", SeriesDescription="Portal venous")
    write_contours(pacs / "rt", "1.9")
    assert batch(pacs, out, "-q", MEAN).status == 1
    assert "liver" not in {row["region"] for row in table(out)}
    assert "fits 2 series or stacks equally (1.1, 1.2)" in table(out)[-1]["reason"]
    assert batch(pacs, out, "-q", MEAN, "--description", "portal").status == 0
    assert columns(out, "series", "region") == [("1.2", "liver")]


def test_a_filter_never_moves_contours_to_another_series(pacs, out):
    write_series(pacs / "ct", "1.1", FrameOfReferenceUID="1.9")
    write_series(pacs / "mr", "1.2", FrameOfReferenceUID="1.9", Modality="MR")
    write_contours(pacs / "rt", "1.9", "1.2")
    assert batch(pacs, out, "-q", MEAN, "--modality", "ct").status == 0
    assert columns(out, "series", "region") == [("1.1", "whole scan")]


def test_a_region_file_without_its_series_is_an_error(pacs, out):
    write_series(pacs, "1.1")
    contours = write_contours(pacs / "rt", "1.8", "1.7")
    assert batch(pacs, out, "-q", MEAN).status == 1
    assert columns(out, "status", "region_source")[-1] == ("error", contours.SOPInstanceUID)


def test_a_copy_of_a_region_file_doubles_no_row(pacs, out):
    write_study(pacs / "first", "1.1")
    shutil.copytree(pacs / "first", pacs / "second")
    batch(pacs, out, "-q", VOLUME)
    assert columns(out, "series", "region") == [("1.1", "liver")]


def test_an_empty_structure_is_reported_by_name_and_segments_can_be_filtered(pacs, out):
    write_study(pacs, "1.1", squares=[("GTV 1", 2, 5), ("GTV 2", 0, 0), ("Couch", 9, 2)])
    assert batch(pacs, out, "-q", VOLUME, "--segment", "gtv*").status == 0
    assert columns(out, "region", "status") == [("GTV 1", "answered"), ("GTV 2", "skipped")]


def test_a_structure_off_the_scan_is_an_error_beside_the_others(pacs, out):
    write_study(pacs, "1.1", squares=[("liver", 2, 5), ("astray", 90, 5)])
    assert batch(pacs, out, "-q", VOLUME).status == 1
    assert columns(out, "region", "status") == [("liver", "answered"), ("astray", "error")]


@pytest.mark.filterwarnings("ignore:The string")
def test_the_region_placeholder_audits_labels(pacs, out, demo_path):
    from tests.cli.test_demo import BOXES
    from tests.reports.test_dicom_sr import box_files

    pacs.mkdir()
    shutil.copy(demo_path, pacs / "ct.dcm")
    labels = {"Liver": BOXES["liver"], "Kidney_R": BOXES["left kidney"], "PTV_60Gy": BOXES["spleen"]}
    (pacs / "seg.dcm").write_bytes(box_files(demo_path, labels)["seg.dcm"])
    assert batch(pacs, out, "-q", "Is this {region}?", "--device", "cpu").status == 0
    assert columns(out, "region", "status", "answer") == [
        ("Liver", "answered", "yes"),
        ("Kidney_R", "answered", "no"),
        ("PTV_60Gy", "declined", ""),
    ]


def test_the_region_placeholder_is_declined_where_there_is_no_region(pacs, out):
    write_series(pacs, "1.1")
    assert batch(pacs, out, "-q", "Is this {region}?").status == 0
    assert columns(out, "status") == [("declined",)]


def test_volumes_are_found_but_their_masks_need_a_manifest(pacs, out):
    write_nifti_pair(pacs / "ct.nii.gz", pacs / "liver.nii.gz")
    assert batch(pacs, out, "-q", MEAN).status == 0
    assert columns(out, "region", "status") == [("whole scan", "answered"), ("", "skipped")]


def test_a_manifest_pairs_scans_regions_and_questions(pacs, out, tmp_path):
    write_nifti_pair(pacs / "ct.nii.gz", pacs / "liver.nii.gz")
    write_study(pacs / "a", "1.1", squares=[("liver", 2, 5), ("spleen", 8, 2)])
    write_series(pacs / "a" / "other", "1.2")
    manifest = tmp_path / "manifest.csv"
    manifest.write_text(
        "scan,series,region,segment,question\n"
        f"ct.nii.gz,,liver.nii.gz,,{VOLUME}\n"
        f"a,1.1,a/rt.dcm,Spleen,{MEAN}\n"
        f"a,1.1,a/rt.dcm,pancreas,{MEAN}\n"
        f"a,,,,{MEAN}\n"
        f"gone.nii,,,,{MEAN}\n"
    )
    assert batch(pacs, out, "--manifest", manifest).status == 1
    rows = table(out)
    assert [(row["region"], row["value"]) for row in rows[:2]] == [("liver", "6.0"), ("spleen", "41.5")]
    assert [row["status"] for row in rows[2:]] == ["error"] * 3
    assert "no segment 'pancreas'" in rows[2]["reason"]
    assert "line 5" in rows[3]["reason"] and "'series' column" in rows[3]["reason"]


@pytest.mark.parametrize("by_manifest", [False, True])
def test_only_the_key_names_patients_files_or_folders(pacs, out, tmp_path, by_manifest):
    home = pacs / "Müllerson Testa 774411"
    squares = [("GTV_Müllerson", 2, 5), ("ID-774411 old", 0, 0)]
    write_study(home / "good", "1.1", squares=squares)
    write_study(home / "bad", "1.2")
    (home / "bad" / "ct" / "IM1").write_bytes((home / "bad" / "ct" / "IM1").read_bytes()[:-9])
    write_nifti_pair(home / "Testa.nii", home / "Testa_19510203_mask.nii.gz")
    (home / "Testa-cut.nii.gz").write_bytes(b"\x1f\x8b cut")
    (tmp_path / "list.csv").write_text(
        "scan,region\n"
        + "".join(
            f"{home.name}/{scan},{home.name}/{region}\n"
            for scan, region in [
                ("good/ct", "good/rt.dcm"),
                ("bad/ct", "bad/rt.dcm"),
                ("Testa.nii", "Testa_19510203_mask.nii.gz"),
                ("Testa.nii", "Testa-cut.nii.gz"),
                ("Testa-gone.nii", "Testa.nii"),
            ]
        ),
        "utf-8",
    )
    args = [
        "-q",
        VOLUME,
        "Is this {region}?",
        *(["--manifest", tmp_path / "list.csv"] if by_manifest else []),
    ]
    runs = [batch(pacs, out, "--html", *args), batch(pacs, out, "--dry-run", *args)]
    assert {"answered", "error", "declined"} <= {row["status"] for row in table(out)}
    texts = [(out / name).read_text("utf-8") for name in ("answers.csv", "answers.jsonl", "report.html")]
    public = " ".join(texts + [run.out + run.err for run in runs]).casefold()
    assert [secret for secret in [*SECRETS, str(pacs)] if secret.casefold() in public] == []
    key = (out / "key.csv").read_text("utf-8")
    assert all(row["series"] in key and row["region_source"] in key for row in table(out))
    assert str(home / "good" / "ct") in key


def test_the_html_report_escapes_text_and_leaves_out_images_with_burned_in_text(pacs, out):
    write_study(pacs / "a", "1.1", squares=[("<script>alert(1)</script>", 2, 5)])
    write_series(pacs / "b", "1.2", BurnedInAnnotation="YES")
    write_series(pacs / "c", "1.3", heights=[0], Modality="US", sop_class=uid.UltrasoundImageStorage)
    batch(pacs, out, "-q", MEAN, "--html")
    page = (out / "report.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert [section.count('src="data:image/jpeg') for section in page.split("<h2>")[1:]] == [1, 0, 0]
    assert page.count("src=") == 1 and "href" not in page


def test_output_inside_the_input_is_not_read_back_and_inputs_stay_as_they_were(pacs, out):
    write_study(pacs, "1.1")
    before = {path: path.read_bytes() for path in pacs.rglob("*") if path.is_file()}
    first = batch(pacs, pacs / "results", "-q", VOLUME, "--sr")
    assert first.status == 0 and "identify the patient" in first.out
    assert pydicom.dcmread(pacs / "results" / "sr-and-seg" / "1.1" / "seg.dcm").Modality == "SEG"
    for folder in (pacs / "results", out):
        batch(pacs, folder, "-q", VOLUME)
        assert columns(folder, "series", "region") == [("1.1", "liver")]
    assert all(path.read_bytes() == content for path, content in before.items())


def test_answers_stand_when_no_sr_can_be_written(pacs, out, monkeypatch):
    monkeypatch.setattr("highdicom.seg.Segmentation", None)
    write_series(pacs, "1.1")
    write_contours(pacs / "rt", "1.9", "1.1")
    assert batch(pacs, out, "-q", VOLUME, "--sr").status == 1
    assert columns(out, "status") == [("answered",), ("error",)]


def test_a_dry_run_lists_the_pairs_and_writes_nothing(pacs, out):
    contours = write_study(pacs, "1.1")
    outcome = batch(pacs, out, "-q", VOLUME, "--dry-run")
    assert outcome.status == 0 and "1.1" in outcome.out and contours.SOPInstanceUID in outcome.out
    assert not out.exists()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "no question"),
        (["-q", " "], "empty"),
        (["-q", VOLUME, "--modality", "MR"], "filters"),
        (["--questions", "nowhere.txt"], "not a file"),
        (["-q", VOLUME, "--model", "no-such-model"], "no-such-model"),
    ],
)
def test_bad_options_stop_the_run_before_it_writes(pacs, out, args, cause):
    write_series(pacs, "1.1")
    outcome = locvqa("batch", pacs, "--out", out, *args)
    assert outcome.status == 1 and cause in outcome.err and not out.exists()


@pytest.mark.parametrize("last_word", ["CT_SOM5 PROT", "DOSE_INFO", "SCREEN SAVE"])
def test_a_dose_page_stored_as_a_ct_slice_is_skipped_and_never_shown(pacs, out, tmp_path, last_word):
    write_series(
        pacs, "1.1", heights=[0], ImageType=["DERIVED", "SECONDARY", last_word], BurnedInAnnotation="NO"
    )
    batch(pacs, out, "-q", MEAN)
    assert columns(out, "status") == [("skipped",)]
    (tmp_path / "list.csv").write_text("scan\nIM1\n")
    batch(pacs, out, "-q", MEAN, "--manifest", tmp_path / "list.csv", "--html")
    assert columns(out, "status") == [("answered",)]
    assert "<img" not in (out / "report.html").read_text("utf-8")


def test_images_of_one_series_listed_singly_keep_their_own_rows_and_reports(pacs, out, tmp_path):
    write_series(pacs, "1.1", hu=40)
    (tmp_path / "list.csv").write_text("scan\nIM4\nIM3\n")
    assert batch(pacs, out, "-q", MEAN, "--manifest", tmp_path / "list.csv", "--sr").status == 0
    assert columns(out, "stack", "value") == [("line2", "40.0"), ("line3", "41.0")]
    assert f"1.1,line3,{pacs / 'IM3'}," in (out / "key.csv").read_text("utf-8")
    assert sorted(path.parent.name for path in out.rglob("sr.dcm")) == ["1.1-line2", "1.1-line3"]


def test_contours_on_a_series_with_a_gap_name_the_gap_as_the_cause(pacs, out):
    write_series(pacs, "1.1", heights=(0, 5, 10, 20, 25, 30))
    write_contours(pacs / "rt", "1.1.999", "1.1")
    assert batch(pacs, out, "-q", VOLUME).status == 1
    assert "slices may be missing" in table(out)[-1]["reason"]


def test_a_label_map_with_large_values_is_not_taken_for_a_scan(pacs, out):
    write_nifti(pacs / "atlas.nii", np.arange(1000, 1004, dtype=np.int16).repeat(48).reshape(4, 6, 8))
    batch(pacs, out, "-q", MEAN)
    assert columns(out, "status") == [("skipped",)]


def test_a_users_folder_named_earlier_is_not_taken_for_results(pacs):
    write_study(pacs / "earlier", "1.1")
    outcome = batch(pacs, pacs, "-q", VOLUME, "--overwrite")
    assert outcome.status == 1 and "'earlier'" in outcome.err


def test_a_region_files_own_patient_is_hidden_on_a_converted_scan(pacs, out, tmp_path):
    voxels = np.random.default_rng(0).integers(-1000, 500, (4, 16, 24), np.int16)
    write_contours(pacs / "rt", "1.9", squares=[("GTV Testa", 2, 5)])
    nibabel.save(nibabel.Nifti1Image(voxels.T, np.diag([-2, -2, 5, 1])), pacs / "ct.nii")
    (tmp_path / "list.csv").write_text("scan,region\nct.nii,rt\n")
    batch(pacs, out, "-q", VOLUME, "Is this {region}?", "--manifest", tmp_path / "list.csv")
    assert columns(out, "region", "status") == [("GTV [hidden]", "answered"), ("GTV [hidden]", "declined")]
    assert "may identify the patient" in table(out)[1]["reason"]


def test_a_truncated_middle_slice_is_one_error_row(pacs, out):
    write_series(pacs / "ct", "1.1", heights=range(0, 35, 5))
    write_contours(pacs / "rt", "1.1.999", "1.1")
    (pacs / "ct" / "IM4").write_bytes((pacs / "ct" / "IM4").read_bytes()[:-100])
    for filters in ([], ["--series", "1.1:2"]):
        assert batch(pacs, out, "-q", VOLUME, *filters).status == 1
        assert columns(out, "series", "stack", "status") == [("1.1", "", "error")]
        assert "truncated" in table(out)[0]["reason"] and "IM4" in (out / "key.csv").read_text("utf-8")


def test_pictures_are_the_scans_of_a_folder_that_has_no_others(pacs, out):
    pacs.mkdir()
    grey = np.arange(48 * 40, dtype=np.uint16).reshape(48, 40) // 16
    Image.fromarray(grey.astype(np.uint8)).save(pacs / "a.png")
    Image.fromarray((grey[..., None] > 50) * np.array([255, 0, 0], np.uint8)).save(pacs / "a_mask.tif")
    assert batch(pacs, out, "-q", MEAN).status == 0
    assert columns(out, "status", "value") == [("answered", "59.5"), ("skipped", "")]
    write_series(pacs / "ct", "1.1")
    assert "ignored (2)" in batch(pacs, out, "-q", MEAN).err and columns(out, "series") == [("1.1",)]
