"""Model folders that earlier releases wrote give the answers that they gave then."""

import json
import re
import shutil
from pathlib import Path

import pytest

import locvqa_core as lv

ARCHIVES = sorted(Path(__file__).parent.glob("model-*.zip"))


def without_shares(text):
    return text and re.sub(r" \(\d+%\)", "", text)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_a_stored_model_answers_as_it_did(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    assert json.loads((tmp_path / "model/card.json").read_bytes())["format_version"] == int(archive.name[6])
    engine, scan = lv.load(tmp_path / "model", "cpu"), lv.read_scan(next(tmp_path.glob("scan.*")))
    for then in json.loads((tmp_path / "answers.json").read_bytes()):
        region = then["box_xyz"] and lv.Region.from_box(scan, *then["box_xyz"])
        now = engine.ask(scan, region, then["question"])
        assert (now.status, without_shares(now.text)) == (then["status"], without_shares(then["answer"]))
        assert now.probability == pytest.approx(then["probability"], abs=0.03)
