import csv

from Qt import QtWidgets

from tests.extension.scenery import LIVER, mask_at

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
