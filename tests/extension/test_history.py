import csv
import json

import pytest
from Qt import QtWidgets

from tests.extension.scenery import LIVER, mask_at
from tests.extension.workbench import ROOT

AWKWARD = '=Is "Müller\'s" lésion\t<b>&amp; 肝</b> 100%; here?'


def test_history_survives_a_saved_scene_and_exports_as_text(bench, application, ct, tmp_path, monkeypatch):
    bench.draw(ct, mask_at(LIVER))
    bench.ask("Is there liver here?")
    bench.ask(AWKWARD)
    bench.logic.answer("two\nlines \\n", ct)
    before = bench.logic.history.entries()
    assert [entry.question for entry in before] == ["Is there liver here?", AWKWARD, "two\nlines \\n"]

    application.save_and_reopen(tmp_path / "Müller.mrb")
    assert bench.logic.history.entries() == before
    bench.click("historySection")
    assert [row[1:4] for row in bench.cells("history")[1:]] == [
        [AWKWARD, "declined", ""],
        ["Is there liver here?", "answered", "yes"],
    ]
    assert bench.ask("Is there liver here?") == "yes"

    monkeypatch.setattr(QtWidgets.QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "a.csv"), ""))
    bench.click("export")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["question"] for row in rows[1:3]] == ["'" + AWKWARD, "two\nlines \\n"]
    assert (rows[0]["answer"], rows[0]["voxels"]) == ("yes", str(mask_at(LIVER).sum()))
    assert float(rows[0]["probability"]) == before[0].probability == float(rows[3]["probability"])

    monkeypatch.setattr(QtWidgets.QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "no/a.csv"), ""))
    bench.click("export")
    assert "cannot be written" in bench.text("historyNote")


def test_closing_the_scene_leaves_nothing_of_the_patient_in_the_panel(bench, application, ct):
    ct.SetName("Doe^Jane")
    bench.click("historySection")
    bench.draw(ct, mask_at(LIVER))
    bench.ask("Is there liver in Doe?")
    bench.click("askEvery")
    bench.outcome()
    assert "Doe" in str(bench.cells("history")) and "Doe" in bench.text("source")
    application.close_scene()
    labels = [label.text() for label in bench.panel.widget.findChildren(QtWidgets.QLabel)]
    assert "Doe" not in str(labels) and bench["question"].text() == ""
    assert bench.cells("history") == bench.cells("segments") == []


@pytest.fixture
def stored_scene(scene, tmp_path):
    scene.GetCacheManager().SetRemoteCacheDirectory(str(tmp_path))
    assert scene.ReadFromMRB(str(ROOT / "tests/stored/scene-1.mrb"), False)
    return scene


def test_a_history_of_format_1_opens_and_goes_on(bench, stored_scene, tmp_path):
    bench.logic.answer("What is the mean?", stored_scene.GetFirstNodeByName("Phantom"))
    bench.click("historySection")
    assert sorted(row[:6] for row in bench.cells("history")) == [
        ["Région 1", "Is there liver here?", "answered", "yes", "> 0.99 for yes", "CT"],
        ["Whole volume", AWKWARD, "declined", "", "", "Phantom"],
        ["Whole volume", "What is the mean?", "answered", "60", "", "Phantom"],
        ["Whole volume", "What is the volume?", "answered", "2.56 mL", "", "Phantom"],
    ]
    bench.logic.history.export_csv(tmp_path / "a.csv")
    assert ",2.56 mL,,2.5599999999999996,mL," in (tmp_path / "a.csv").read_text("utf-8-sig")


def test_a_field_from_a_later_release_does_not_hide_the_history(logic, stored_scene):
    before, node = logic.history.entries(), stored_scene.GetFirstNodeByName("LocVQA history")
    for key in node.GetParameterNames():
        node.SetParameter(key, json.dumps({"reader": "A", **json.loads(node.GetParameter(key))}))
    assert logic.history.entries() == before != []
