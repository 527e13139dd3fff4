import re

import pytest
from PIL import Image

import locvqa_core as lv
from tests.batch.studies import locvqa

# Model-labelled from a picture of the slice, before any answer was seen. Corners are (x, y, z).
BOXES = {
    "liver": ((150, 245, 0), (175, 270, 0)),
    "spleen": ((365, 198, 0), (385, 218, 0)),
    "aorta": ((261, 232, 0), (271, 242, 0)),
    "right kidney": ((185, 175, 0), (205, 195, 0)),
    "left kidney": ((312, 180, 0), (332, 200, 0)),
}


@pytest.fixture(scope="module")
def scan(demo_path):
    return lv.read_scan(demo_path)


@pytest.mark.parametrize("inside", BOXES)
def test_a_small_box_holds_its_own_structure_and_no_other(engine, scan, inside):
    region = lv.Region.from_box(scan, *BOXES[inside])
    answers = {name: engine.ask(scan, region, f"Is there {name} in this region?") for name in BOXES}
    found = {name: (answer.status, answer.text) for name, answer in answers.items()}
    assert found == {name: ("answered", "yes" if name == inside else "no") for name in BOXES}


def test_the_demo_prints_each_kind_of_answer_and_can_be_run_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = locvqa("demo")
    assert first.status == 0
    assert re.findall(r"^  answer +(\w+)", first.out, re.MULTILINE)[:4] == ["yes", "spleen", "yes", "no"]
    assert " HU" in first.out and re.search("status +declined", first.out)
    with Image.open(tmp_path / "locvqa-demo" / "overlay.png") as overlay:
        assert overlay.size == (1800, 1400)
    assert locvqa("demo") == first


def test_the_demo_leaves_someone_elses_picture_alone(tmp_path):
    (tmp_path / "overlay.png").write_text("mine")
    outcome = locvqa("demo", "--out", tmp_path)
    assert outcome.status == 1 and "--overwrite" in outcome.err
    assert (tmp_path / "overlay.png").read_text() == "mine"
