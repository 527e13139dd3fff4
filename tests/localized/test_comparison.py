import json
import os
from pathlib import Path

import pytest
import yaml
from matplotlib.figure import Figure
from PIL import Image

from locvqa_core.training.config import Config
from locvqa_core.training.localized import comparison, job
from tests.batch.studies import locvqa
from tests.datasets.phantoms import write_phantoms
from tests.localized.miniatures import recipe, write_instruments

METHODS = ["No mask", "Region in text", "Crop region", "Draw region", "Localized attention"]


@pytest.fixture(scope="module")
def compared(tmp_path_factory, resnet):
    """The folder, and a function that runs the same command again."""
    folder = tmp_path_factory.mktemp("comparison")
    write_phantoms(folder / "data", training=3, test=1)
    for name, attention in [("recipe", None), ("mine", "region_softmax:RegionSoftmax")]:
        config = recipe(resnet, attention=attention, epochs=1)
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(config.model_dump(mode="json")))

    def run(*options):
        paths = ["--out", folder / "out", "--cache", folder / "cache", "--config", folder / "recipe.yaml"]
        sizes = ["--seeds", 2, "--costly-seeds", 1, "--most-questions", 24, "--device", "cpu"]
        return locvqa("compare", folder / "data", *paths, *sizes, "--also", folder / "mine.yaml", *options)

    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "training" / "examples")
        tiny = Config.model_validate({"preprocessing": {"tile_pixels": 56}, "tiles": 40, "epochs": 1})
        patch.setattr(comparison, "Config", lambda: tiny)
        outcome = run()
        assert outcome.status == 0, outcome.err
        yield folder, run


def test_one_command_scores_every_row_on_the_same_questions(compared):
    out = compared[0] / "out"
    results = json.loads((out / "results.json").read_bytes())
    defaults = ["Default model from answers", "Default model from segmentations"]
    assert list(results["figures"]) == ["Question only", "Location only", *METHODS, "mine", *defaults]
    assert [len(results["curves"][name]) for name in [*METHODS, "mine"]] == [2, 2, 1, 1, 2, 2]
    runs = [run for seeds in results["figures"].values() for run in seeds]
    assert all(run["questions"]["overall"] == 12 and run["auc"]["overall"] is not None for run in runs)
    assert "| No mask | 2 | 0.500 ± 0.000 |" in (out / "tables.md").read_text(encoding="utf-8")
    assert all(Image.open(out / name).width > 1000 for name in ("curves.png", "examples.png"))


def test_running_it_again_trains_nothing_and_other_questions_are_refused(compared, monkeypatch):
    folder, run = compared
    before = (folder / "out" / "tables.md").read_bytes()
    monkeypatch.delattr(job.LocalizedJob, "train")
    assert run().status == 0
    assert "other questions" in run("--regions", 2).err
    assert (folder / "out" / "tables.md").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "attention", "cause"), [("location_only", "null", "Another row"), ("a", "gone:A", "PYTHONPATH")]
)
def test_a_faulty_config_of_ones_own_is_refused_before_any_training(tmp_path, name, attention, cause):
    config = tmp_path / f"{name}.yaml"
    config.write_text(f"kind: localized-attention\narchitecture:\n  attention: {attention}")
    assert cause in locvqa("compare", tmp_path, "--out", tmp_path / "out", "--also", config).err


def test_questions_that_the_default_model_cannot_learn_still_give_the_tables(resnet, tmp_path, monkeypatch):
    data = write_instruments(tmp_path / "data", images=(2, 1, 1))
    for path in (data / "qa").iterdir():
        path.write_text(path.read_text().replace("is there", "can you see"))
    monkeypatch.setattr(comparison, "_methods", lambda plan: {"Mine": plan.config})
    monkeypatch.setattr(Figure, "savefig", lambda self, path, dpi: path.touch())
    plan = comparison.Plan(recipe(resnet, epochs=1), seeds=1)
    tables = comparison.Comparison(data, tmp_path / "out", plan, "cpu", tmp_path / "cache").run()
    assert "| Mine | 1 |" in tables and "Default model" not in tables


def test_evaluate_gives_a_models_own_test_figures(compared, monkeypatch):
    folder = compared[0]
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: folder / "cache")
    monkeypatch.chdir(folder)
    model = folder / "out" / "models" / "localized-attention-seed-1"
    figures = json.loads(locvqa("evaluate", model, folder / "out" / "questions", "--json").out)
    assert figures["auc"] == json.loads((model / "card.json").read_bytes())["figures"]["auc"]
    assert (
        "LOCVQA_TRUST_CODE"
        in locvqa("evaluate", model.with_name("mine-seed-0"), folder / "out" / "questions").err
    )


def test_the_papers_config_takes_a_segmentation_folder(compared):
    folder = compared[0]
    paths = ["--data", folder / "data", "--out", folder / "direct", "--cache", folder / "cache"]
    assert "is there cyst in this region?" in locvqa("train", *paths, "--config", folder / "recipe.yaml").out


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_cache_that_evaluate_creates_is_closed_to_other_users(compared, tmp_path, monkeypatch):
    folder = compared[0]
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    assert locvqa("evaluate", folder / "out" / "models" / "no-mask-seed-0", folder / "data").status == 0
    assert any((tmp_path / "cache").rglob("*.png")) and not (tmp_path / "cache").stat().st_mode & 0o077
