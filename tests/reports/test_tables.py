import json

import pytest

from locvqa_core.reports.tables import Row, write_answers_csv, write_answers_jsonl
from tests.batch.studies import columns


@pytest.mark.parametrize("name", ["=1+1", "+1", "-80 HU", "@SUM(A1)", " =1", "\t=1"])
def test_text_that_looks_like_a_formula_stays_text_and_numbers_stay_numbers(tmp_path, name):
    rows = [Row("1.1", region=name, value=-80.5)]
    write_answers_csv(tmp_path / "answers.csv", rows)
    write_answers_jsonl(tmp_path / "answers.jsonl", rows)
    assert columns(tmp_path, "region", "value") == [(f"'{name}", "-80.5")]
    assert json.loads((tmp_path / "answers.jsonl").read_text())["region"] == name
