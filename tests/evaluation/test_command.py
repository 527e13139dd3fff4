import pytest

from tests.batch.studies import locvqa


@pytest.mark.parametrize(("out", "cause"), [("model/deep/report.html", "for sharing"), ("model", "exists")])
def test_a_report_that_has_no_proper_place_is_refused_before_any_work(tmp_path, out, cause):
    (tmp_path / "model").mkdir()
    for name in ("card.json", "weights.safetensors"):
        (tmp_path / "model" / name).touch()
    assert cause in locvqa("evaluate", "fundus", tmp_path, "--out", tmp_path / out, "--overwrite").err


def test_a_seed_that_would_change_nothing_is_refused(tmp_path):
    assert "--seed" in locvqa("evaluate", "open-questions", tmp_path, "--seed", 1).err
