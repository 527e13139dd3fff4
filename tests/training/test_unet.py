import json
import shutil

import pytest
import torch

import locvqa_core as lv
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.models import backbone
from locvqa_core.models.folder import read_card
from locvqa_core.models.network import compete
from locvqa_core.training import fit
from locvqa_core.training.budget import Budget
from locvqa_core.training.config import Config
from locvqa_core.training.kinds import read_config
from locvqa_core.training.losses import pupil_loss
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


def pupil_of(teacher, **settings):
    plain = {"preprocessing": PREPROCESSING, "tiles": 80, "epochs": 2, "normal_anatomy": False}
    return Config(backbone=None, teachers=[str(teacher)], **plain | settings)


def test_a_pupil_learns_what_its_teacher_sees_in_each_tile(folder, patient, tmp_path, monkeypatch):
    batches, crop = [], fit.crop
    monkeypatch.setattr(fit, "crop", lambda batch: batches.append(crop(batch)) or batches[-1])
    taught = []
    monkeypatch.setattr(fit, "pupil_loss", lambda *both: taught.append(both[1]) or pupil_loss(*both))
    card = train(folder / "data", tmp_path, pupil_of(folder / "model"), Budget(), cache=folder / "cache")
    pairs = [
        (each.flatten(), batch["cover"].flatten() > 2) for each, batch in zip(taught, batches, strict=True)
    ]
    logits, is_labelled = map(torch.cat, zip(*pairs, strict=True))
    assert logits[is_labelled].median() > logits[~is_labelled].quantile(0.95)
    assert card.training["teachers"] == read_card(folder / "model").weights_sha256
    assert str(folder) not in (tmp_path / "card.json").read_text()
    (scan, kidney, cyst), engine = patient, lv.load(tmp_path)
    said = [engine.ask(scan, each, "Is this the left kidney?").text for each in (kidney, cyst)]
    assert said == ["yes", "no"]


def test_a_pupil_is_drawn_to_its_teachers_only_where_either_sees_something():
    logits = torch.full((1, 2, 16, 16), -12.0)
    logits[0, 0, 4:8, 4:8] = 3
    weaker, surer = logits.where(logits < 0, 0), logits.where(logits > 0, -14)
    same, apart, denying = (pupil_loss(each, compete(logits)) for each in (logits, weaker, surer))
    assert same < 0.01 and denying < 0.2 < 1 < apart


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"seed": 1}, "from other patients"),
        ({"validation_share": 0.4}, "from other patients"),
        ({"preprocessing": PREPROCESSING | {"window_hu": (0, 300)}}, "sees images in another way"),
    ],
)
def test_a_teacher_of_other_patients_or_images_is_refused(folder, tmp_path, settings, cause):
    with pytest.raises(lv.InputError, match=cause):
        train(
            folder / "data",
            tmp_path,
            pupil_of(folder / "model", **settings),
            Budget(),
            cache=folder / "cache",
        )


@pytest.mark.parametrize(
    ("name", "cause"), [("open-questions", "cannot teach"), ("fundus", "other concepts")]
)
def test_a_teacher_of_another_kind_is_refused(folder, tmp_path, name, cause):
    with pytest.raises(lv.InputError, match=cause):
        train(folder / "data", tmp_path, pupil_of(name), Budget(), cache=folder / "cache")


def test_only_a_unet_has_teachers(tmp_path):
    (tmp_path / "config.yaml").write_text("teachers: [abdomen-ct]")
    with pytest.raises(lv.InputError, match="teachers need backbone: null"):
        read_config(tmp_path / "config.yaml")


def test_neighbouring_slices_are_refused_for_a_frozen_backbone(tmp_path):
    (tmp_path / "config.yaml").write_text("preprocessing: {context_mm: 5}")
    with pytest.raises(lv.InputError, match="backbone: null"):
        read_config(tmp_path / "config.yaml")
