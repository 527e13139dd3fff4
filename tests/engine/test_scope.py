import subprocess
import sys

import numpy as np
import pytest
from pydicom.data import get_testdata_file
from scipy import ndimage

import locvqa_core as lv

LIVER = "Is there liver in this region?"
CORONAL = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def assert_declined(answer, cause):
    assert (answer.status, answer.text, answer.probability) == ("declined", None, None)
    assert cause in answer.reason


def picture_of(demo):
    windowed = np.clip((demo.array[:, ::-1] + 160) / 400, 0, 1)
    return lv.Scan.from_array((windowed * 255).astype(np.uint8), is_picture=True)


def test_another_modality_is_declined_but_can_be_measured(engine, demo):
    scan = lv.Scan.from_array(demo.array, demo.affine, modality="MR")
    assert_declined(engine.ask(scan, None, LIVER), "MR")
    assert engine.ask(scan, None, "mean").value == pytest.approx(demo.array.mean())


def test_a_disease_is_declined(engine, demo):
    assert_declined(engine.ask(demo, None, "Is there a liver lesion?"), "lesion")


@pytest.mark.parametrize(
    "name", ["693_UNCR.dcm", "MR2_UNCR.dcm", "RG1_UNCR.dcm", "MR-SIEMENS-DICOM-WithOverlays.dcm"]
)
def test_foreign_images_are_declined_without_their_tags(engine, name):
    array = lv.read_scan(get_testdata_file(name)).array
    scan = lv.Scan.from_array(array, np.diag([250 / array.shape[2]] * 3 + [1]))
    assert_declined(engine.ask(scan, None, LIVER), "unlike")


@pytest.mark.parametrize("value", [-1000, -100, 0, 40])
def test_a_blank_image_is_declined(engine, value):
    assert_declined(
        engine.ask(lv.Scan.from_array(np.full((1, 300, 300), value), np.eye(4)), None, LIVER), "unlike"
    )


@pytest.mark.parametrize("pixel_mm", [0.6, 3.0])
def test_other_pixel_sizes_and_a_wide_field_are_accepted(engine, demo, pixel_mm):
    zoom = demo.spacing_mm[0] / pixel_mm
    array = np.pad(ndimage.zoom(demo.array[0], zoom, order=1), ((0, 30), (60, 0)), constant_values=-1000)
    scan = lv.Scan.from_array(array[None], demo.affine @ np.diag([1 / zoom, 1 / zoom, 1, 1]))
    answer = engine.ask(scan, None, "Is there spleen and left kidney in this scan?")
    assert (answer.text, answer.status) == ("yes", "answered")


def test_without_orientation_no_side_is_named_and_nothing_is_sure(engine, demo):
    picture = picture_of(demo)
    for question in ("Is there left kidney here?", "Which side is this on?"):
        assert_declined(engine.ask(picture, None, question), "orientation")
    answer = engine.ask(picture, None, "What is in this region?")
    assert answer.status == "unsure" and "kidney" in answer.text
    assert not {"left", "right"} & set(
        f"{answer.text} {answer.detail} {' '.join(answer.glimpses.names)}".split()
    )


@pytest.mark.parametrize(
    ("slices", "slice_mm", "cause"), [(1, 1, "too few"), (20, 2, "too few"), (40, 8, "thick")]
)
def test_coronal_slices_too_few_or_thick_are_declined(engine, slices, slice_mm, cause):
    scan = lv.Scan.from_array(np.zeros((slices, 300, 300)), CORONAL @ np.diag([1, 1, slice_mm, 1]))
    assert_declined(engine.ask(scan, None, LIVER), cause)


def test_bad_arguments_are_refused(engine, demo, volume):
    with pytest.raises(lv.InputError, match="empty"):
        engine.ask(demo, None, " ")
    with pytest.raises(lv.InputError, match="another scan"):
        engine.ask(demo, lv.Region.whole(volume), LIVER)
    with pytest.raises(lv.InputError, match="device"):
        lv.load(device="tpu")


def test_measuring_and_declining_load_neither_torch_nor_monai(demo_path):
    program = (
        "import sys, locvqa_core as lv; scan, engine = lv.read_scan(sys.argv[1]), lv.load();"
        "print(engine.ask(scan, None, 'mean').status, engine.ask(scan, None, 'tumour?').status,"
        "{'torch', 'monai'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, demo_path], text=True)
    assert output.strip() == "answered declined set()"
