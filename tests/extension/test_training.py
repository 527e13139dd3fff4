"""Add scans, train and use the result, with the real worker and the real training."""

import os

import numpy as np
import pytest
from LocVQALib.addition import MAX_OFF_VOLUME
from LocVQALib.engine.training import STOPPED
from LocVQALib.panel.training_controls import REPORT_COLUMNS
from LocVQALib.scene import selection

from locvqa_core.datasets.formats import read_dataset
from locvqa_core.datasets.label_files import MAX_OFF_SCAN
from tests.datasets.phantoms import SECRET, phantom
from tests.extension.scenery import add_segment, add_volume, file_under_patient, placement
from tests.extension.workbench import Workbench, wait_until

TO_RAS = placement(degrees=(0, 0, 180), spacing=(1.6, 1.6, 6), origin=(40, 40, 0))


@pytest.fixture(scope="module")
def lasting_bench(lasting_application, tmp_path_factory):
    """With an engine of its own, since it changes the model, and a cache of its own."""
    from locvqa_core.models.backbone import find_weights
    from locvqa_core.models.card import Backbone

    user = tmp_path_factory.mktemp("trainer")
    hub = {"XDG_CACHE_HOME": str(user / "cache"), "HF_HUB_CACHE": str(find_weights(Backbone()).parents[3])}
    bench = Workbench.start(lasting_application, user, environment={**os.environ, **hub})
    bench.click("trainingSection")
    yield bench
    bench.close()
    bench.logic.close()


@pytest.fixture
def bench(application, lasting_bench, tmp_path):
    lasting_bench["trainingFolder"].setText(str(tmp_path / "cysts"))
    return lasting_bench


def show_patient(application, seed, patient, name="Cyst", is_drawn=True):
    application.close_scene()
    voxels, labels = (each.T for each in phantom(seed))
    volume = application.show(add_volume(application.scene, voxels, TO_RAS, f"{SECRET} CT"))
    file_under_patient(volume, f"{SECRET}-{patient}")
    selection.select(add_segment(application.scene, (labels == 2) & is_drawn, TO_RAS, name))
    return voxels, labels == 2


def add(bench):
    bench.click("addCase")
    wait_until(bench["addCase"].isEnabled)
    return bench.text("trainingProblem") or bench.text("added")


def test_what_cannot_be_learned_from_is_refused_with_its_cause(bench, application, tmp_path):
    show_patient(application, 0, 0, name="Segment_1")
    assert "Rename it" in add(bench)
    show_patient(application, 0, 0, is_drawn=False)
    assert "nothing to add" in add(bench)
    assert not (tmp_path / "cysts").exists()


def test_the_last_scans_segments_are_not_added_to_the_next_scan(bench, application, scene, tmp_path):
    voxels, labels = (each.T for each in phantom(0))
    first, second = (add_volume(scene, voxels, TO_RAS, name) for name in ("First", "Second"))
    segment = add_segment(scene, labels == 2, TO_RAS, "Cyst")
    segment.node.SetReferenceImageGeometryParameterFromVolumeNode(first)
    selection.select(segment)
    application.show(second)
    assert "was drawn on 'First'" in add(bench) and not (tmp_path / "cysts").exists()
    for phase in (first, second):
        file_under_patient(phase, "one patient")
    assert add(bench).startswith("Added")


def test_patients_images_never_go_to_a_relative_folder(bench, application, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    show_patient(application, 0, 0)
    bench["trainingFolder"].setText("cysts")
    assert "full path" in add(bench) and not (tmp_path / "cysts").exists()


def test_the_panel_allows_as_much_off_the_scan_as_training_does():
    assert MAX_OFF_VOLUME == MAX_OFF_SCAN


def test_scans_are_added_trained_on_and_the_model_is_used(bench, application, tmp_path):
    drawn = {}
    for seed, patient in enumerate("aabc"):
        voxels, mask = show_patient(application, seed, patient)
        drawn[voxels.tobytes()] = mask
        assert add(bench) == f"Added: Cyst. Scans in the folder: {seed + 1}."
    show_patient(application, 4, "d", is_drawn=False)
    bench.click("emptyIsAbsent")
    assert add(bench).startswith("Absent: Cyst.") and not bench["emptyIsAbsent"].isChecked()

    cases = read_dataset(tmp_path / "cysts").training
    assert (len(cases), len({case.patient for case in cases})) == (5, 4)
    for labelled in (case.read() for case in cases):
        expected = drawn.get(labelled.scan.array.tobytes(), np.zeros_like(mask))
        assert np.array_equal(labelled.mask(slice(None), 0), expected) and labelled.known.all()

    bench["minutes"].setValue(0.2)
    bench.click("train")
    bench.click("stopTraining")
    wait_until(bench["train"].isEnabled)
    assert bench.text("trainingProblem") == STOPPED and not bench["useModel"].isVisible()

    stages = set()
    bench.click("train")
    wait_until(lambda: stages.add(bench["trainingProgress"].format()) or bench["train"].isEnabled(), 600)
    assert bench.text("trainingProblem") == "" and len(stages) > 2
    report = bench["trainingReport"].toPlainText().splitlines()
    assert "Patients by label" in report
    assert max(len(line) for line in report if not line.startswith(" ")) <= REPORT_COLUMNS
    for path in tmp_path.rglob("*"):
        assert SECRET not in path.name and not (path.is_file() and SECRET.encode() in path.read_bytes())

    bench.click("useModel")
    assert bench["model"].text() == str(tmp_path / "cysts-model-1") and not bench["useModel"].isVisible()
    show_patient(application, 9, "e")
    assert bench.ask("Is there a cyst in this region?").endswith(("yes", "no"))
    assert bench.text("source").endswith("Model: own-model")
