"""What Slicer made up about an image must not reach an answer."""

from dataclasses import replace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import slicer
from LocVQALib.scene.nodes import ijk_to_ras
from LocVQALib.scene.selection import volume_in_view
from LocVQALib.scene.volumes import describe
from PIL import Image

from tests.extension.scenery import (
    add_volume,
    file_under_patient,
    placement,
    put_under_matrix,
    put_under_warp,
)


def windowed(ct):
    return np.clip((slicer.util.arrayFromVolume(ct)[0, ::-1] + 160) * 255 / 400, 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "mode"), [("a.png", "L"), ("a.png", "RGBA"), ("a.jpg", "RGB"), ("a.tif", "L")]
)
def test_a_picture_has_no_size_even_after_saving_the_scene(
    logic, application, scene, ct, tmp_path, name, mode
):
    Image.fromarray(windowed(ct)).convert(mode).save(tmp_path / name, dpi=(72, 72))
    scene.RemoveNode(ct)
    # slicer-core is built without ITK's picture readers, so another ITK reads the file.
    sitk.WriteImage(sitk.JoinSeries(sitk.ReadImage(tmp_path / name)), tmp_path / "read.nrrd")
    application.load(tmp_path / "read.nrrd").GetStorageNode().SetFileName(str(tmp_path / name))
    for _ in range(2):
        assert logic.answer("area").status == "declined"
        assert logic.answer("Is there liver?").status != "answered"
        volume_in_view(scene).GetStorageNode().SetFileName(str(tmp_path / "saved.nrrd"))
        application.save_and_reopen(tmp_path / "scene.mrb")


def changed_copy(demo_path, folder, **changes):
    dataset = pydicom.dcmread(demo_path)
    for keyword, value in changes.items():
        delattr(dataset, keyword) if value is None else setattr(dataset, keyword, value)
    dataset.save_as(folder / "image.dcm")
    return folder / "image.dcm"


def test_calibrated_dicom_is_measured_in_its_own_units(logic, ct):
    assert logic.answer("area").value == pytest.approx((512 * 0.859375) ** 2)
    assert logic.answer("mean").unit == "HU"


def test_dicom_without_spacing_is_not_measured_in_slicers_millimetre(logic, application, demo_path, tmp_path):
    volume = application.load(changed_copy(demo_path, tmp_path, PixelSpacing=None))
    assert volume.GetSpacing()[:2] == (1, 1)
    answer = logic.answer("area")
    assert answer.status == "declined" and "no patient geometry" in answer.full_detail


def test_a_true_millimetre_is_believed(logic, application, demo_path, tmp_path):
    application.load(changed_copy(demo_path, tmp_path, PixelSpacing=[1, 1], ImagePositionPatient=[0, 0, 0]))
    assert logic.answer("area").value == 512**2


@pytest.mark.parametrize("known_from", ["the hierarchy", "the database"])
def test_the_modality_reaches_the_model(logic, scene, ct, demo_path, tmp_path, monkeypatch, known_from):
    volume = add_volume(scene, slicer.util.arrayFromVolume(ct), ijk_to_ras(ct))
    assert logic.answer("Is there liver?", volume).text == "yes"
    if known_from == "the hierarchy":
        scene.GetSubjectHierarchyNode().SetItemAttribute(
            file_under_patient(volume, "A"), "DICOM.Modality", "MR"
        )
    else:
        files = {"1.2": str(changed_copy(demo_path, tmp_path, Modality="MR"))}
        monkeypatch.setattr(logic, "host", replace(logic.host, dicom_file=files.get))
        volume.SetAttribute("DICOM.instanceUIDs", "1.2 1.3")
    answer = logic.answer("Is there liver?", volume)
    assert answer.status == "declined" and "MR" in answer.reason


def cube(scene):
    return add_volume(
        scene, np.zeros((10, 10, 10), np.int16), placement(spacing=(2, 2, 2), origin=(-9, -9, -9))
    )


def test_ras_becomes_lps(ct, demo_path):
    from locvqa_core import read_scan

    in_plane = np.s_[:3, [0, 1, 3]]
    assert np.allclose(np.array(describe(ct, str)["affine"])[in_plane], read_scan(demo_path).affine[in_plane])


def test_a_scaled_volume_is_measured_as_it_is_shown_and_says_so(logic, scene):
    volume = cube(scene)
    put_under_matrix(volume, placement(spacing=(2, 1, 1)))
    answer = logic.answer("volume", volume)
    assert answer.value == pytest.approx(16) and "scaling" in answer.full_detail


def test_a_gantry_tilt_correction_is_measured_and_a_true_warp_is_not(logic, scene):
    volume = cube(scene)
    put_under_warp(volume, lambda points: points[:, [2]] * np.array([0, 0.3, 0]))
    assert logic.answer("volume", volume).value == pytest.approx(8)
    put_under_warp(volume, lambda points: np.sin(points / 5))
    for question in ("volume", "area", "long axis"):
        answer = logic.answer(question, volume)
        assert answer.status == "declined" and "Harden" in answer.full_detail
