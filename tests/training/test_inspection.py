"""What is found and chosen before any network runs."""

import csv
import json
import math

import nibabel
import numpy as np
import pytest

from locvqa_core import InputError
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.training.config import Config
from locvqa_core.training.inspection import inspect
from locvqa_core.training.planning import make_plan
from tests.datasets.phantoms import SECRET, phantom, write_phantoms

SAGITTAL = np.array([[0, 0, 6, 0], [0.5, 0, 0, 0], [0, 0.5, 0, 0], [0, 0, 0, 1]])


def inspected(folder):
    return inspect(read_dataset(folder / "data"), 0.2, 0, folder / "cache", folder / "report", math.inf)


def plan_for(folder, change, affine, **config):
    (folder / "data").mkdir()
    for number in range(4):
        for ending, voxels in zip(("", "_seg"), change(*phantom(number)), strict=True):
            nibabel.Nifti1Image(voxels, affine).to_filename(folder / "data" / f"{number}{ending}.nii")
    found = inspected(folder)
    return make_plan(found.facts_of(found.dataset.training), found.dataset.concepts, None, Config(**config))


def test_all_problems_are_listed_and_only_the_private_report_names_their_files(tmp_path, capsys):
    data = write_phantoms(tmp_path / "data", training=7)
    nibabel.Nifti1Image(phantom(0)[1], np.eye(4)).to_filename(data / "labelsTr" / f"{SECRET}0.nii.gz")
    (data / "imagesTr" / f"{SECRET}1.nii.gz").write_bytes(b"cut short")
    stored = nibabel.load(empty := data / "labelsTr" / f"{SECRET}2.nii.gz")
    nibabel.Nifti1Image(0 * phantom(0)[1], stored.affine).to_filename(empty)
    found = inspected(tmp_path)
    assert len(found.dataset.training + found.dataset.validation) == 5
    printed = "".join(capsys.readouterr())
    assert all(word in printed for word in ("geometry", "damaged", "empty", "cyst")) and SECRET not in printed
    with (tmp_path / "report" / "problems.csv").open(encoding="utf-8") as file:
        listed = {row["file"].rpartition(SECRET)[2]: row["left_out"] for row in csv.DictReader(file)}
    assert listed == {"0.nii.gz": "yes", "1.nii.gz": "yes", "2.nii.gz": "no"}


def test_a_patient_in_two_splits_stops_the_run_without_being_named(tmp_path, capsys):
    data = write_phantoms(tmp_path / "data")
    cases = {f"{SECRET}{number}": {"patient": SECRET} for number in (0, 6)}
    (data / "locvqa.json").write_text(json.dumps({"cases": cases}))
    with pytest.raises(InputError, match="both training and test") as raised:
        inspected(tmp_path)
    assert SECRET not in str(raised.value) + "".join(capsys.readouterr())


def test_sagittal_mr_without_a_modality_is_seen_in_its_own_plane_range_and_scale(tmp_path):
    plan = plan_for(tmp_path, lambda image, labels: ((image + 200) * 7.5, labels), SAGITTAL)
    chosen = plan.preprocessing
    assert (chosen.planes, chosen.window_hu, plan.domain.modality) == (("sagittal",), None, None)
    assert 20 <= chosen.mm_per_pixel * chosen.tile_pixels <= 32 and not plan.augmentation.mirror


def test_the_window_widens_for_a_finding_in_the_lung_and_a_stated_scale_holds(tmp_path):
    def in_lung(image, labels):
        return np.where(labels == 2, -600, image).astype(np.int16), labels

    plan = plan_for(tmp_path, in_lung, np.diag([1, 1, 5, 1]), preprocessing={"mm_per_pixel": 1.6})
    assert (plan.domain.modality, plan.preprocessing.window_hu) == ("CT", (-700, 275))
    assert plan.preprocessing.mm_per_pixel == 1.6 and not plan.augmentation.anatomy


def test_findings_of_a_few_pixels_get_more_detail(tmp_path):
    def specks(image, labels):
        dots = np.zeros((512, 512, 2), np.uint8)
        dots[100:103, 100:103] = 1
        return dots + np.resize(image, dots.shape) + np.float32(200), dots

    assert plan_for(tmp_path, specks, np.diag([1, 1, 5, 1])).preprocessing.detail == 2
