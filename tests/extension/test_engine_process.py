"""The worker's life as the panel sees it."""

import os
import sys

import numpy as np
import psutil
import pytest
from LocVQALib.engine import worker
from LocVQALib.engine.child import Child

from locvqa_core.worker import PROTOCOL
from tests.extension.scenery import LIVER, SPLEEN, add_stack, add_volume, mask_at, placement, put_under_matrix
from tests.extension.workbench import Workbench, run_events, wait_until


@pytest.fixture
def own_bench(application, tmp_path):
    benches = []

    def start(**options):
        benches.append(Workbench.start(application, tmp_path, **options))
        return benches[0]

    yield start
    benches[0].close()
    benches[0].logic.close()


def test_both_sides_speak_the_same_protocol():
    assert worker.PROTOCOL == PROTOCOL


def test_a_killed_worker_is_reported_and_restarted(bench, application, ct):
    add_stack(application, ct, 100)
    bench.choose("region", "Whole volume")
    bench["question"].setText("Is there liver?")
    bench.click("ask")
    wait_until(lambda: bench["progress"].maximum() == 100)
    killed = bench.logic.worker.pid
    psutil.Process(killed).kill()
    assert "stopped before it had answered" in bench.outcome()
    assert "was restarted" in bench.text("engineProblem")
    application.show(ct)
    assert bench.ask("Is there liver?") == "yes" and bench.logic.worker.pid != killed
    assert bench.text("engineProblem") == ""


def test_a_volume_crosses_once_and_then_only_cropped_masks(bench, application, ct, monkeypatch):
    sent, send = [], Child.send

    def spy(child, op, array=None, **fields):
        sent.append((op, None if array is None else array.shape))
        send(child, op, array, **fields)

    monkeypatch.setattr(Child, "send", spy)
    bench.draw(ct, mask_at(LIVER))
    bench.ask("mean")
    bench.draw(ct, mask_at(SPLEEN))
    put_under_matrix(ct, np.eye(4))
    bench.ask("mean")
    assert sent == [("volume", (1, 512, 512)), ("ask", (1, 50, 45)), ("ask", (1, 25, 20))]


@pytest.mark.parametrize("how", ["closing the scene", "deleting the volume"])
def test_the_worker_gives_a_volumes_memory_back_on(logic, application, scene, how):
    volume = add_volume(scene, np.ones((400, 512, 512), np.int16), placement(origin=(1, 2, 3)))
    logic.answer("volume", volume)
    process = psutil.Process(logic.worker.pid)
    holding = process.memory_info().rss
    application.close_scene() if how == "closing the scene" else scene.RemoveNode(volume)
    wait_until(lambda: holding - process.memory_info().rss > 190e6, seconds=20)


def test_the_worker_listens_on_no_port_and_exits_with_slicer(own_bench, ct, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    bench = own_bench(environment={**os.environ, **dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(temporary))})
    process = psutil.Process(bench.logic.worker.pid)  # Opening the module has started it.
    assert bench.logic.answer("Is there liver?", ct).text == "yes"
    assert [each for each in process.net_connections() if each.status == psutil.CONN_LISTEN] == []
    assert [path for path in temporary.rglob("*") if path.is_file()] == []
    bench.logic.close()
    wait_until(lambda: not process.is_running(), seconds=4)  # Sooner than it would be killed.


def test_wrong_settings_are_named_and_not_retried_for_ever(own_bench, ct, tmp_path):
    bench = own_bench(python=str(tmp_path / "nothing"))
    assert "cannot be run" in bench.text("engineProblem")
    bench.click("engineSection")
    bench["python"].setText(f'"{sys.executable}"')
    bench["model"].setText(str(tmp_path / "no model"))
    bench.click("applySettings")
    wait_until(lambda: "no model" in bench.text("engineProblem"))
    run_events(200)
    assert bench.logic.worker.pid is None


def test_a_python_without_the_engine_shows_its_error(own_bench, tmp_path):
    bench = own_bench(environment={**os.environ, "PYTHONHOME": str(tmp_path)})
    wait_until(lambda: "could not start" in bench.text("engineProblem"))
    assert "No module named" in bench.text("engineProblem") and bench.logic.worker.pid is None


def test_measurements_work_when_the_backbone_is_missing(own_bench, ct, tmp_path):
    empty = dict.fromkeys(["LOCVQA_BACKBONES", "XDG_CACHE_HOME"], str(tmp_path))
    bench = own_bench(model="fundus", environment={**os.environ, **empty})
    bench.draw(ct, mask_at(LIVER))
    assert bench.ask("area").endswith("mm²")
    assert bench.text("engineProblem").startswith("Only measurements will work")
    bench.click("engineSection")
    bench.click("applySettings")
    assert "the model has changed" in bench.outcome()
