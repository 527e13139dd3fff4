import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

import locvqa_core as lv
from locvqa_core.datasets.features import FeatureCache
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.models.card import Backbone
from locvqa_core.models.folder import read_card
from locvqa_core.training import fit
from locvqa_core.training.budget import Budget, read_within
from locvqa_core.training.config import Config
from locvqa_core.training.kinds import read_config
from locvqa_core.training.run import train
from locvqa_core.transforms.augmentation import Augmentation
from locvqa_core.transforms.preprocessing import Preprocessing
from tests.datasets.phantoms import SECRET

TRAINING = Path(__file__).parents[2] / "training"


def train_again(run, out, budget=None, **changes):
    config = read_config(run / "config.yaml").model_copy(update=changes)
    return train(run / "data", out, config, budget or Budget(), cache=run / "cache")


def test_the_trained_model_answers_about_an_unseen_patient(run):
    labelled = read_dataset(run / "data").test[0].read()
    kidney, engine = lv.Region.from_mask(labelled.scan, labelled.labels == 1), lv.load(run / "model")
    assert engine.ask(labelled.scan, kidney, "Is this the L kidney?").text == "yes"
    assert engine.ask(labelled.scan, kidney, "Is this a cyst?").text == "no"
    large = read_card(run / "model").figures["kinds"]["large"]
    assert large["auc"] > 0.9 > large["location_only_auc"]


def test_the_model_folder_names_no_case_or_path(run):
    assert sorted(path.name for path in (run / "model").iterdir()) == ["card.json", "weights.safetensors"]
    for path in (run / "model").iterdir():
        assert not any(secret.encode() in path.read_bytes() for secret in (SECRET, run.name))
    assert read_card(run / "model").data.licence == "CC0"


def test_the_report_and_the_split_lie_beside_the_model(run):
    report = run / "model-private-report"
    assert SECRET in (report / "cases.csv").read_text() and "cyst" in (report / "report.html").read_text()


def test_a_model_is_extended_without_changing_what_it_said(run, tmp_path):
    data = shutil.copytree(run / "data", tmp_path / "data")
    (data / "locvqa.json").write_text(json.dumps({"labels": {"kidney_left": None, "cyst": "abscess"}}))
    config = Config(start_from=str(run / "model"), tiles=40, epochs=2)
    card = train(data, tmp_path / "model", config, Budget(), cache=run / "cache")
    assert card.concepts == ("left kidney", "cyst", "abscess") and run.name not in card.model_dump_json()
    labelled = read_dataset(run / "data").test[0].read()
    kidney, cyst = (lv.Region.from_mask(labelled.scan, labelled.mask(slice(None), at)) for at in (0, 1))
    old, new = lv.load(run / "model"), lv.load(tmp_path / "model")
    for question in ("Is there left kidney?", "Is this a cyst?"):
        assert new.ask(labelled.scan, kidney, question) == old.ask(labelled.scan, kidney, question)
    inside, outside = (new.ask(labelled.scan, each, "Any abscess?").probability for each in (cyst, kidney))
    assert inside > outside


def test_a_model_is_not_extended_on_another_kind_of_image(run, tmp_path):
    with pytest.raises(lv.InputError, match="differ in modality"):
        train(run / "data", tmp_path / "model", Config(start_from="fundus"), Budget(), cache=run / "cache")


def test_a_different_run_does_not_overwrite_the_model(run):
    before = read_card(run / "model")
    assert train_again(run, run / "model") == before
    with pytest.raises(lv.InputError, match="--overwrite"):
        train_again(run, run / "model", epochs=1)
    assert read_card(run / "model") == before


def test_a_killed_run_goes_on_from_its_checkpoint_and_cache(run, tmp_path, monkeypatch):
    steps, real_loss = [], fit.glimpse_loss

    def loss_that_dies_once(*batch):
        steps.append(1)
        if len(steps) == 15:
            raise MemoryError
        return real_loss(*batch)

    monkeypatch.setattr(fit, "glimpse_loss", loss_that_dies_once)
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    monkeypatch.delattr(FeatureCache, "build")
    with pytest.raises(MemoryError):
        train_again(run, tmp_path, epochs=1)
    assert not any(tmp_path.iterdir())
    assert train_again(run, tmp_path, epochs=1).training["steps"] == 20
    assert len(steps) == 21


def test_a_run_out_of_time_cuts_its_work_and_still_gives_a_model(run, tmp_path):
    card = train_again(run, tmp_path, Budget(seconds=0.001), tiles=10_000)
    assert (card.training["steps"], card.training["tiles"]) == (1, 160)
    assert card.calibration.presence_band.high == 1


def test_checking_is_cut_to_the_time_left_but_never_to_one_patient(run):
    cases = read_dataset(run / "data").training
    assert len(list(read_within(cases, ["axial"], time.monotonic(), 1, ""))) == 4
    assert len(list(read_within(cases, ["axial"], float("inf"), 1, ""))) == 5


def test_features_are_cached_by_content_backbone_and_preprocessing(run, tmp_path):
    def name(data, number=0, backbone=None, **preprocessing):
        cache = FeatureCache(
            tmp_path,
            backbone or Backbone(),
            Preprocessing(**preprocessing),
            Augmentation(),
            20,
            "cpu",
            torch.float32,
        )
        return cache.path(read_dataset(data).training[number], draw=0)

    data = run / "data"
    assert name(shutil.copytree(data, tmp_path / "moved")) == name(data)
    assert (
        len(
            {
                name(data),
                name(data, 1),
                name(data, backbone=Backbone(blocks=(2,))),
                name(data, mm_per_pixel=2),
            }
        )
        == 4
    )


def test_evaluate_prints_figures_and_writes_a_report(run, tmp_path):
    command = [
        shutil.which("locvqa", path=Path(sys.executable).parent),
        "evaluate",
        run / "model",
        run / "data",
    ]
    figures = json.loads(subprocess.check_output([*command, "--json"], cwd=tmp_path))
    assert figures["kinds"] == read_card(run / "model").figures["kinds"]
    (report,) = tmp_path.glob("evaluation-*.html")
    page = report.read_text(encoding="utf-8")
    assert "left kidney" in page and "data:image/png" in page and SECRET not in page


def test_configs_are_checked(tmp_path):
    assert read_config(TRAINING / "configs" / "abdomen_ct.yaml").name == "abdomen-ct"
    assert read_config(TRAINING / "configs" / "abdomen_ct_pupil.yaml").teachers
    assert read_config(TRAINING / "configs" / "abdomen_ct_dino.yaml").backbone
    for text, cause in [("epoch: 3", "epoch"), ("epochs: [", "YAML"), ("epochs: 0", "epochs")]:
        (tmp_path / "config.yaml").write_text(text)
        with pytest.raises(lv.InputError, match=cause):
            read_config(tmp_path / "config.yaml")
    (tmp_path / "config.yaml").write_text("")
    assert read_config(tmp_path / "config.yaml") == Config()
