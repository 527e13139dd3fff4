import json
import shutil

import pytest

import locvqa_core as lv
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.models import backbone
from locvqa_core.training.budget import Budget
from locvqa_core.training.config import Config
from locvqa_core.training.kinds import read_config
from locvqa_core.training.run import train
from tests.datasets.phantoms import write_phantoms

PREPROCESSING = {"tile_pixels": 56, "context_mm": 6}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unet")
    config = Config(backbone=None, preprocessing=PREPROCESSING, tiles=160, epochs=6, normal_anatomy=False)
    train(write_phantoms(folder / "data"), folder / "model", config, Budget(), cache=folder / "cache")
    return folder


@pytest.fixture
def patient(folder):
    labelled = read_dataset(folder / "data").test[0].read()
    return labelled.scan, *(lv.Region.from_mask(labelled.scan, labelled.labels == code) for code in (1, 2))


def test_a_unet_answers_about_an_unseen_patient_without_any_download(folder, patient, monkeypatch):
    monkeypatch.delattr(backbone, "find_pretrained")
    (scan, kidney, cyst), engine = patient, lv.load(folder / "model")
    assert engine.ask(scan, kidney, "Is this the left kidney?").text == "yes"
    assert engine.ask(scan, cyst, "Is this the left kidney?").text == "no"


def test_a_unet_is_extended_without_changing_what_it_said(folder, patient, tmp_path):
    data = shutil.copytree(folder / "data", tmp_path / "data")
    (data / "locvqa.json").write_text(json.dumps({"labels": {"kidney_left": None, "cyst": "abscess"}}))
    config = Config(start_from=str(folder / "model"), tiles=40, epochs=2)
    assert train(data, tmp_path / "model", config, Budget(), cache=folder / "cache").backbone is None
    (scan, kidney, cyst), old, new = patient, lv.load(folder / "model"), lv.load(tmp_path / "model")
    before, after = (each.ask(scan, kidney, "Is there left kidney?").probability for each in (old, new))
    assert after == pytest.approx(before, abs=1e-5)
    inside, outside = (new.ask(scan, each, "Any abscess?").probability for each in (cyst, kidney))
    assert inside > outside


def test_neighbouring_slices_are_refused_for_a_frozen_backbone(tmp_path):
    (tmp_path / "config.yaml").write_text("preprocessing: {context_mm: 5}")
    with pytest.raises(lv.InputError, match="backbone: null"):
        read_config(tmp_path / "config.yaml")
