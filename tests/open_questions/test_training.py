import json
import shutil

import numpy as np
import pytest
import torch

from locvqa_core.cli.vqa_med import vqa_med_run, vqa_med_score
from locvqa_core.datasets.image_features import ImageFeatures, read_features
from locvqa_core.errors import InputError
from locvqa_core.evaluation.open_questions.command import evaluate_open
from locvqa_core.models.folder import open_model, read_card
from locvqa_core.models.open_questions.frozen import PictureEncoder
from locvqa_core.training.budget import Budget
from locvqa_core.training.open_questions import fit
from locvqa_core.training.run import train
from tests.open_questions.sets import MODALITY, write_lines


def train_again(run, out, config, budget=None, data=None):
    return train(data or run / "data", out, config, budget or Budget(), device="cpu", cache=run / "locvqa")


@pytest.fixture
def cache(open_run, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: open_run / name)


def test_the_mask_is_what_names_a_region(open_run):
    rows = read_card(open_run / "model").figures["sets"]["SLAKE regions"]
    assert rows["contents of a mask"]["accuracy"] == 1
    assert rows["contents of a mask, mask withheld"]["accuracy"] <= 0.5


def test_evaluating_repeats_the_cards_figures_and_counts_statuses(open_run, cache):
    model = open_model(open_run / "model")
    figures, tables = evaluate_open(model, open_run / "data", on_validation=False, device="cpu")
    assert figures["sets"]["SLAKE"]["modality"] == model.card.figures["sets"]["SLAKE"]["modality"]
    counts = figures["statuses"]["SLAKE"]
    assert counts["answered"] + counts["unsure"] + counts["declined"] == 27
    assert counts["answered"] == counts["answered_right"] > 0
    assert tables[-1].rows[0][:3] == ["SLAKE", str(counts["answered"]), f"{counts['answered']} (100.0%)"]


def test_the_run_file_is_scored_as_the_challenge_would(open_run, cache, tmp_path, capsys):
    lines = [f"synpic{n}|modality|{MODALITY}|{answer}" for n, answer in enumerate(["ct", "mri", "us#pet"])]
    reference = write_lines(tmp_path, "VQAMed2019_Test_Questions_w_Ref_Answers.txt", "Test_Images", lines)
    vqa_med_run(str(open_run / "model"), tmp_path, tmp_path / "run.txt", device="cpu")
    assert (tmp_path / "run.txt").read_bytes() == b"synpic0|ct\nsynpic1|mri\nsynpic2|ct\n"
    vqa_med_score(tmp_path / "run.txt", reference)
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["accuracy"] == 0.6667
    with pytest.raises(InputError, match="exists"):
        vqa_med_run(str(open_run / "model"), tmp_path, tmp_path / "run.txt")


def test_the_question_only_control_is_blind_and_copies_are_left_out(open_run, open_config, tmp_path):
    data = shutil.copytree(open_run / "data", tmp_path / "data")
    shutil.copy(data / "imgs/xmlab90/source.jpg", data / "imgs/xmlab2/source.jpg")
    design = open_config.design.model_copy(update={"name": "question-only"})
    card = train_again(
        open_run, tmp_path / "out", open_config.model_copy(update={"design": design, "epochs": 3}), data=data
    )
    assert card.figures["sets"]["SLAKE"]["modality"]["accuracy"] == 0.5
    assert (card.pictures, card.training["copies_left_out"]) == (47, 1)


def test_a_killed_run_goes_on_with_other_batches(open_run, open_config, tmp_path, monkeypatch):
    config, step = open_config.model_copy(update={"epochs": 1}), fit.Fitting.training_step
    seen, batches = [], []

    def dying(self, lessons):
        seen.append(self.cycle.seen)
        batches.append([(asked.question, answer) for asked, answer in lessons])
        if len(seen) == 3:
            raise MemoryError
        return step(self, lessons)

    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fit.Fitting, "training_step", dying)
    with pytest.raises(MemoryError):
        train_again(open_run, tmp_path, config)
    assert train_again(open_run, tmp_path, config).training["stopped_by"] == "the last epoch"
    assert seen[3] == seen[2] > 0 and batches[3] != batches[0]


def test_a_fit_that_diverges_gives_no_model(open_run, open_config, tmp_path):
    with pytest.raises(InputError, match="diverged"):
        train_again(open_run, tmp_path, open_config.model_copy(update={"learning_rate": 1e12}), Budget(1e-3))
    assert not (tmp_path / "card.json").exists()


def test_a_backbone_of_another_width_is_refused(open_config):
    with pytest.raises(InputError, match=r"'channels' as the config states \(768\)"):
        PictureEncoder(open_config.design.model_copy(update={"channels": 768}), "cpu", torch.float32)


def test_features_that_were_cut_short_are_computed_again(tmp_path):
    features, picture = ImageFeatures(tmp_path, "", lambda _: torch.ones(9, 9)), np.zeros((4, 4, 3), np.uint8)
    path = features.ensure(picture)
    path.write_bytes(path.read_bytes()[:-1])
    assert read_features(features.ensure(picture)).sum() == 81


def test_a_run_out_of_time_still_gives_a_model_that_is_sure_of_nothing(open_run, open_config, tmp_path):
    card = train_again(open_run, tmp_path, open_config, Budget(1e-3))
    assert card.training["stopped_by"] == "the time limit" and card.pictures < 48
    assert not any(topic.is_reliable for topic in card.topics.values())
