import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import locvqa_core as lv
from locvqa_core.datasets.question_sets import read_question_set
from locvqa_core.evaluation.localized.examples import Example, packed
from locvqa_core.models.folder import open_model, read_card
from locvqa_core.models.localized.card import Method
from locvqa_core.models.localized.resnet import ResNetEncoder
from locvqa_core.training.kinds import read_config
from locvqa_core.training.localized import fit
from locvqa_core.training.localized.cards import flips
from locvqa_core.training.localized.config import LocalizedConfig
from tests.localized.miniatures import INSEGCAT, RIS, recipe, run, write_instruments

TRAINING = Path(__file__).parents[2] / "training"


def test_it_learns_a_set_like_ris_vqa(instruments_model):
    figures = read_card(instruments_model).figures
    assert figures["split"] == "test" and set(figures["auc"]) == {"overall", *RIS}
    assert figures["auc"]["overall"] > 0.9


def test_it_learns_every_question_type_of_a_set_like_dme_vqa(dme_model):
    card = read_card(dme_model)
    assert card.answers == ("0", "1", "2", "no", "yes")
    assert set(card.figures["accuracy"]) == {"overall", "grade", "whole", "macula", "region"}
    assert min(card.figures["accuracy"].values()) > 0.8


def test_without_the_mask_balanced_questions_cannot_be_told_apart(tmp_path, resnet):
    data = write_instruments(tmp_path / "INSEGCAT_v1", INSEGCAT, images=(4, 2, 2))
    card = run(data, tmp_path / "model", recipe(resnet, Method.NO_MASK))
    assert card.figures["auc"] == dict.fromkeys(["overall", *INSEGCAT], 0.5)
    assert all(question.decisive == 1 for question in card.questions)


def test_the_backbone_runs_once_for_each_image_and_flip_whatever_the_seed_or_cached_method(
    tmp_path, resnet, monkeypatch
):
    data, calls, encode = write_instruments(tmp_path / "data", images=(4, 2, 1)), [], ResNetEncoder.__call__
    monkeypatch.setattr(ResNetEncoder, "__call__", lambda *arguments: calls.append(1) or encode(*arguments))
    run(data, tmp_path / "a", recipe(resnet))
    run(data, tmp_path / "b", recipe(resnet, Method.REGION_IN_TEXT, seed=1))
    assert len(calls) == 2 * 4 + 2 + 1


def test_a_killed_run_goes_on_from_its_last_epoch(instruments, resnet, tmp_path, monkeypatch, capsys):
    config, step = recipe(resnet, epochs=4), fit.Fitting.training_step

    def dying(self, batch):
        if len(self.curve) == 2:
            raise MemoryError
        return step(self, batch)

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(fit, "CHECKPOINT_SECONDS", 0)
        patch.setattr(fit.Fitting, "training_step", dying)
        run(instruments, tmp_path / "resumed", config)
    capsys.readouterr()
    run(instruments, tmp_path / "resumed", config)
    assert [line[:7] for line in capsys.readouterr().out.splitlines() if "Epoch" in line] == [
        "Epoch 3",
        "Epoch 4",
    ]
    run(instruments, tmp_path / "whole", config)
    resumed, whole = (open_model(tmp_path / name).weights for name in ("resumed", "whole"))
    assert all(np.allclose(resumed[name], whole[name], atol=1e-6) for name in whole)


def test_with_no_time_it_still_ends_with_a_model_and_says_so(instruments, resnet, tmp_path):
    facts = run(instruments, tmp_path / "model", recipe(resnet, epochs=50), seconds=1).training
    assert facts["stopped_because"] == "the time ran out"
    assert facts["questions"] < len(read_question_set(instruments).splits["train"])


def test_the_data_folders_name_stays_out_of_the_model(instruments, instruments_model):
    assert instruments.name not in (instruments_model / "card.json").read_text(encoding="utf-8")


def test_a_fit_that_diverges_gives_no_model(instruments, resnet, tmp_path):
    with pytest.raises(lv.InputError, match="diverged"):
        run(instruments, tmp_path, recipe(resnet, learning_rate=1e30))
    assert not (tmp_path / "card.json").exists()


def test_validation_answers_that_training_never_had_are_refused(resnet, tmp_path):
    path = write_instruments(tmp_path / "data", images=(2, 1, 0)) / "qa" / "val_qa.json"
    path.write_text(path.read_text().replace('"yes"', '"y"').replace('"no"', '"n"'))
    with pytest.raises(lv.InputError, match="No validation question"):
        run(tmp_path / "data", tmp_path / "model", recipe(resnet))


def test_the_rate_falls_and_training_stops_when_validation_stalls():
    curve = [{"validation_loss": loss} for loss in [0.7, 0.5] + [0.6] * 20]
    assert fit.best_epoch(curve) == 2
    assert [fit._plateaus(curve[:epochs], 10) for epochs in (12, 13, 22)] == [0, 1, 1]
    assert fit.why_stopped(curve[:-1], LocalizedConfig()) is None
    assert fit.why_stopped(curve, LocalizedConfig()) == "validation stopped improving"


def test_batches_are_full_and_hold_every_question_once():
    batches = list(packed([[0, 1, 2], [3], [4, 5, 6, 7, 8, 9]], 4))
    assert batches == [[[0, 1, 2], [3]], [[4, 5, 6, 7]], [[8, 9]]]


def test_rare_answers_weigh_more_as_in_the_authors_dme_training():
    examples = [Example(Path(), np.zeros(1), np.zeros(1), answer) for answer in (0, 0, 1, 2)]
    assert torch.equal(fit._class_weights(examples, 3), torch.tensor([0.5, 0.75, 0.75]))


def test_images_are_not_flipped_where_a_question_names_a_side(instruments):
    records = read_question_set(instruments).splits["train"]
    sided = records[0].model_copy(update={"question": "is there left kidney in this region?"})
    assert flips(records, LocalizedConfig()) and not flips([*records, sided], LocalizedConfig())


def test_the_shipped_configs_are_the_papers_recipe():
    assert read_config(TRAINING / "configs" / "localized_attention.yaml") == LocalizedConfig()
    smaller = read_config(TRAINING / "configs" / "localized_attention_resnet50.yaml")
    assert smaller == LocalizedConfig(backbone=smaller.backbone) and smaller.backbone.name == "resnet50"


@pytest.fixture
def own_model(instruments, resnet, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(TRAINING / "examples")
    monkeypatch.delenv("LOCVQA_TRUST_CODE", raising=False)
    attention = read_config(TRAINING / "examples" / "region_softmax.yaml").architecture.attention
    run(instruments, tmp_path / "own", recipe(resnet, attention=attention, epochs=40))
    return tmp_path / "own"


def test_the_example_attention_learns_and_loads_only_with_consent_to_its_name(
    own_model, instruments, monkeypatch
):
    assert read_card(own_model).figures["auc"]["overall"] > 0.9
    for consent in ("", "1", "another:Class"):
        monkeypatch.setenv("LOCVQA_TRUST_CODE", consent)
        with pytest.raises(lv.InputError, match="LOCVQA_TRUST_CODE=region_softmax:RegionSoftmax"):
            lv.load(own_model)
    monkeypatch.setenv("LOCVQA_TRUST_CODE", "region_softmax:RegionSoftmax")
    scan = lv.read_scan(instruments / "images" / "train" / "0.png")
    assert len(lv.load(own_model).ask(scan, None, f"is there {RIS[0]} in this region?").glimpses) == 2


def test_a_card_cannot_import_code_without_consent(instruments_model, tmp_path, monkeypatch):
    folder = shutil.copytree(instruments_model, tmp_path / "model")
    (folder / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(folder)
    card = json.loads((folder / "card.json").read_bytes())
    card["architecture"]["attention"] = "planted:Attention"
    (folder / "card.json").write_text(json.dumps(card))
    assert "planted:Attention" in read_card(folder).summary()[0]
    with pytest.raises(lv.InputError, match="runs Python code"):
        lv.load(folder).warm_up()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "cause"), [("no_such_module:A", "PYTHONPATH"), ("json:loads", "not a subclass")]
)
def test_a_wrong_attention_class_is_refused_before_any_work(instruments, resnet, tmp_path, name, cause):
    with pytest.raises(lv.InputError, match=cause):
        run(instruments, tmp_path / "model", recipe(resnet, attention=name))
    assert not (tmp_path / "model").exists()
