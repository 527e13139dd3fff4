import json

import numpy as np
import pytest
from PIL import Image

import locvqa_core
from tests.batch.studies import MEAN, VOLUME, locvqa, write_nifti, write_series, write_study


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    write_study(tmp_path, "1.1", squares=[("[bold]liver", 2, 5), ("Spleen", 8, 2), ("unused", 0, 0)])
    monkeypatch.chdir(tmp_path)


def answers(*args):
    outcome = locvqa("ask", *args, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


@pytest.mark.parametrize(
    "args",
    [
        ["ct", "--question", VOLUME, MEAN],
        ["ct", "--question", VOLUME, "--question", MEAN],
        ["ct", f"--question={VOLUME}", MEAN],
        ["-q", VOLUME, MEAN, "ct"],
    ],
)
def test_several_questions_may_follow_one_flag_or_each_their_own(args):
    assert [answer["question"] for answer in answers(*args)] == [VOLUME, MEAN]


@pytest.mark.parametrize(
    ("region", "volume_ml"),
    [
        (["--box", "0,0,0,4,4,1"], 1.0),
        (["--box", "0", "0", "0", "4", "4", "1"], 1.0),
        (["--sphere", "5", "5", "1", "5"], 0.46),
        (["--region", "rt.dcm", "--segment", "spleen"], 0.16),
    ],
)
def test_regions_come_from_boxes_spheres_and_segments(region, volume_ml):
    (answer,) = answers("ct", *region, "-q", VOLUME)
    assert (answer["value"], answer["unit"]) == (pytest.approx(volume_ml), "mL")


def test_a_box_partly_off_the_scan_gets_no_volume():
    (answer,) = answers("ct", "--box", "-3", "0", "0", "4", "4", "1", "-q", VOLUME)
    assert (answer["status"], answer["value"]) == ("declined", None) and "outside" in answer["reason"]


def test_each_segment_is_answered_under_its_own_name_and_an_empty_one_is_mentioned():
    outcome = locvqa("ask", "ct", "--region", "rt.dcm", "-q", MEAN, "Is it benign?")
    assert outcome.status == 0 and "'unused'" in outcome.err
    assert outcome.out.count("[bold]liver") == outcome.out.count("Spleen") == 2
    assert all(word in outcome.out for word in ["41.5 HU", "understood as", "detail", "declined", "reason"])


def test_a_model_answer_has_a_probability(demo_path):
    (answer,) = answers(demo_path, "--box", "150,245,175,270", "-q", "Any liver here?", "--device", "cpu")
    assert (answer["status"], answer["answer"]) == ("answered", "yes") and answer["probability"] > 0.5


def test_series_picks_one_of_several(tmp_path):
    write_series(tmp_path / "other", "1.2", hu=100)
    assert "--series" in locvqa("ask", ".", "-q", MEAN).err
    assert answers(".", "--series", "1.2", "-q", MEAN)[0]["value"] == 101.5


def test_an_overlay_is_replaced_only_by_the_same_run_or_on_request(tmp_path):
    same = ["ask", "ct", "--overlay", "seen.png", "-q", MEAN]
    assert locvqa(*same).status == locvqa(*same).status == 0
    first = (tmp_path / "seen.png").read_bytes()
    assert "--overwrite" in locvqa(*same, VOLUME).err and (tmp_path / "seen.png").read_bytes() == first
    assert locvqa(*same, VOLUME, "--overwrite").status == 0 and (tmp_path / "seen.png").read_bytes() != first


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["gone.nii"], "no such file"),
        (["cut.nii.gz"], "truncated"),
        (["nan.nii"], "NaN"),
        (["ct", "--region", "empty.nii"], "empty"),
        (["ct", "--region", "rt.dcm", "--segment", "unused"], "unused"),
        (["ct", "--region", "rt.dcm", "--segment", "lung"], "'Spleen'"),
        (["ct", "--box", "90,90,0,99,99,0"], "outside the scan"),
        (["ct", "--box", "1,1,5,5"], "X0,Y0,Z0,X1,Y1,Z1"),
        (["ct", "--box", "1.5,1,1,5,5,1"], "whole voxel"),
        (["ct", "--sphere", "1,1,1,nan"], "X,Y,Z,MM"),
        (["ct", "--box", "1,1,1,2,2,2", "--sphere", "1,1,1,5"], "only one"),
        (["ct", "--segment", "liver"], "--region"),
        (["ct", "-q", ""], "empty"),
        (["ct", "-q", "Is this {region}?"], "no region"),
        (["ct", "--model", "ct"], "card.json"),
        (["ct", "--overlay", "seen.jpg"], ".png"),
        (["photo.png", "--overlay", "photo.png", "--overwrite"], "is an input"),
    ],
)
def test_bad_input_gives_one_message_and_no_output(tmp_path, args, cause):
    write_nifti(tmp_path / "nan.nii", np.full((2, 3, 4), np.nan, np.float32))
    write_nifti(tmp_path / "empty.nii", np.zeros((2, 3, 4), np.uint8))
    (tmp_path / "cut.nii.gz").write_bytes(b"\x1f\x8b")
    Image.new("L", (8, 8)).save(tmp_path / "photo.png")
    outcome = locvqa("ask", *args, "-q", MEAN)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert cause in outcome.err


def test_a_numbered_gpu_reaches_the_engine_and_another_word_is_refused(monkeypatch):
    devices, load = [], locvqa_core.load
    monkeypatch.setattr(locvqa_core, "load", lambda _, device: devices.append(device) or load(device="cpu"))
    assert locvqa("ask", "ct", "-q", MEAN, "--device", "cuda:1").status == 0 and devices == ["cuda:1"]
    assert "'gpu' is not a device" in locvqa("ask", "ct", "-q", MEAN, "--device", "gpu").err
