import json

import nibabel
import numpy as np
import pytest
from PIL import Image

from locvqa_core import InputError, Region, Scan
from locvqa_core.datasets.adding import add_case
from locvqa_core.datasets.formats import read_dataset
from tests.io.dicom.builders import ct_series, save, save_all, segmentation, square, structure_set

PHOTO = np.random.default_rng(0).integers(255, size=(20, 30, 3), dtype=np.uint8)


def mask(*values):
    """A column for each value."""
    return np.pad(np.tile(np.uint8(values), (20, 1)), [(0, 0), (0, 30 - len(values))])


def write(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            path.write_text(json.dumps(content))
        elif name.endswith(".gz"):
            nibabel.Nifti1Image(content.T, np.diag([-1, -1, 5, 1])).to_filename(path)
        else:
            Image.fromarray(content).save(path)
    return read_dataset(folder)


def areas(case):
    """Pixels of each concept; None where it is not known."""
    labelled = case.read()
    totals = zip(case.concepts, labelled.areas().sum(axis=0), labelled.known.all(axis=0), strict=True)
    return {name: int(total) if known else None for name, total, known in totals}


def test_nnunet_regions_overlap_and_ignored_slices_are_unknown(tmp_path):
    labels = np.stack([mask(1, 2), mask(0), mask(3)])
    described = {
        "channel_names": {"0": "T2w", "1": "ADC"},
        "labels": {"background": 0, "whole_tumour": [1, 2], "core": 2, "ignore": 3},
    }
    files = {f"imagesTr/{case}_000{channel}.nii.gz": labels + channel for case in "ab" for channel in (0, 1)}
    dataset = write(tmp_path, {**files, "labelsTr/a.nii.gz": labels, "dataset.json": described})
    assert (dataset.modality, dataset.concepts, len(dataset.training)) == ("MR", ("whole tumour", "core"), 2)
    labelled = dataset.training[0].read()
    assert labelled.areas()[0].tolist() == [40, 20] and labelled.known[:, 0].tolist() == [True, True, False]
    assert np.array_equal(labelled.scan.array, labels)


def test_a_label_that_a_mask_lacks_is_unknown_until_the_user_says_more(tmp_path):
    files = {f"images/{name}.jpg": PHOTO for name in "abc"}
    files |= {"masks/a.png": mask(1, 2), "masks/b_mask.png": mask(2)}
    dataset = write(tmp_path, files)
    assert areas(dataset.training[1]) == {"label 1": None, "label 2": 20}
    assert [problem.path.name for problem in dataset.problems] == ["c.jpg"]
    notes = {"labels": {"1": "Drusen", "2": "scar"}, "cases": {"c": {"absent": ["drusen"], "test": True}}}
    assert areas(write(tmp_path, {"locvqa.json": notes}).test[0]) == {"drusen": 0, "scar": None}
    dataset = write(tmp_path, {"locvqa.json": {**notes, "complete": True}})
    assert areas(dataset.training[1]) == {"drusen": 0, "scar": 20}


def test_each_concept_may_have_a_folder_where_an_empty_mask_means_absent(tmp_path):
    files = {"train/images/a.png": PHOTO, "test/images/b.png": PHOTO, "test/masks/cup/b.png": mask(0)}
    files |= {"train/images/c.png": PHOTO, "train/masks/rim/c.png": mask(1), "train/masks/Ann/c.png": mask(1)}
    dataset = write(
        tmp_path, files | {"train/masks/cup/a.png": mask(255), "train/masks/rim/a.png": mask(9, 9)}
    )
    assert areas(dataset.training[0]) == {"cup": 20, "rim": 40}
    assert areas(dataset.test[0]) == {"cup": 0, "rim": None}


def test_a_folder_for_each_patient_keeps_their_scans_together(tmp_path):
    places = ["all/Ann/early", "all/Ann/late", "all/Bo/early"]
    files = {
        f"{at}/{name}": each for at in places for name, each in [("x.png", PHOTO), ("mask.png", mask(1))]
    }
    assert [case.patient for case in write(tmp_path, files).training] == ["Ann", "Ann", "Bo"]


def test_only_the_stated_slices_are_known(tmp_path):
    labels = np.stack([mask(0), mask(1, 1, 1), mask(0), mask(0)])
    files = {f"{name}{ending}.nii.gz": labels for name in "abc" for ending in ("", "_seg")}
    cases = {"a": {"slices": [1, 3]}, "b": {"slices": "drawn"}, "c": {"slices": [4]}}
    listed, drawn, beyond = write(tmp_path, {**files, "locvqa.json": {"cases": cases}}).training
    assert [np.flatnonzero(case.read().known).tolist() for case in (listed, drawn)] == [[1, 3], [1]]
    with pytest.raises(InputError, match="no slice 4"):
        beyond.read()


def test_idrid_has_no_mask_file_for_what_is_absent(tmp_path):
    masks = "A. Segmentation/2. All Segmentation Groundtruths/a. Training Set"
    red = np.dstack([mask(255), mask(0), mask(0)])
    files = {
        f"{masks}/3. Hard Exudates/IDRiD_01_EX.tif": red,
        f"{masks}/5. Optic Disc/IDRiD_01_OD.png": mask(1, 1),
    }
    dataset = write(
        tmp_path, {"A. Segmentation/1. Original Images/a. Training Set/IDRiD_01.jpg": PHOTO, **files}
    )
    assert list(areas(dataset.training[0]).values()) == [0, 0, 20, 0, 40]


def test_dicom_is_paired_by_reference_and_grouped_by_patient(tmp_path):
    for number, patient in enumerate(["Ann", "Ann", "Bo"]):
        uids = {"SeriesInstanceUID": f"1.5.{number}", "FrameOfReferenceUID": f"1.6.{number}"}
        save_all(ct_series(PatientID=patient, **uids), tmp_path / f"series{number}")
    for number in (0, 1):
        rois = {"GTV": [square(2, 4, 2)], "Ann's own": [square(6, 8, 2)]}
        save(structure_set(rois, f"1.6.{number}"), tmp_path / f"rt{number}.dcm")
    tags = {"FrameOfReferenceUID": "1.6.2"}
    save(segmentation([mask(1)[:, :24]], [(0, 0, 4)], names=["gtv"], tags=tags, step=2), tmp_path / "seg.dcm")
    dataset = read_dataset(tmp_path)
    assert [areas(case) for case in dataset.training] == [{"gtv": 9}, {"gtv": 9}, {"gtv": 20}]
    first, second, third = (case.patient for case in dataset.training)
    assert first == second != third and "Ann" not in first + repr(dataset.concepts)


@pytest.mark.parametrize(
    "scan",
    [
        Scan.from_array(PHOTO.T.astype(np.int16), [[1, 0, 0, 5], [0, 2, 1, 6], [0, 0, 7, 7], [0, 0, 0, 1]]),
        Scan.from_array(PHOTO.T[:1].astype(np.uint16), spacing_mm=(0.5, 0.25, None)),
        Scan.from_array(PHOTO[None], is_picture=True),
    ],
    ids=["sheared", "radiograph", "photograph"],
)
def test_an_added_scan_is_read_as_it_was_and_keeps_its_earlier_segments(tmp_path, scan):
    def box(name, x):
        return Region.from_box(scan, (x, 3, 0), (x + 1, 5, 0), name)

    other = scan.with_voxels(scan.array // 2, scan.affine)
    add_case(tmp_path, other, [Region.from_mask(other, box(n, 1).mask, n) for n in ("cyst", "Größe: 1/2")])
    add_case(tmp_path, scan, [box("Cyst", 2), box("cyst", 6)], absent=["Größe: 1/2"], patient="Ann")
    assert add_case(tmp_path, scan, [box("Größe: 1/2", 2)]) == 2
    (case,) = (case for case in read_dataset(tmp_path).training if case.patient != case.name.split("/")[0])
    labelled = case.read()
    assert areas(case) == {"cyst": 12, "größe: 1/2": 6} and "Ann" not in case.patient
    assert np.array_equal(labelled.mask(slice(None), 1), box("", 2).mask)
    assert np.array_equal(labelled.scan.array, scan.array) and labelled.scan.has_grid_of(scan)
    assert (labelled.scan.spacing_mm, labelled.scan.is_picture) == (scan.spacing_mm, scan.is_picture)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.png": PHOTO}, "no image with labels"),
        ({"a.png": PHOTO, "a_mask.png": mask(1), "locvqa.json": {"complet": True}}, "complet"),
        (
            {"a.png": PHOTO, "a_mask.png": mask(1), "locvqa.json": {"cases": {"a": {"absent": ["x"]}}}},
            "no case",
        ),
        ({"a.png": PHOTO, "a_mask.png": mask(1), "locvqa.json": {"cases": {"A.png": {}}}}, "not there"),
    ],
)
def test_a_folder_that_cannot_be_understood_is_refused_with_its_cause(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        write(tmp_path, files)
