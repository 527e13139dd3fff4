import threading
from unittest.mock import Mock

import numpy as np
import pytest

import locvqa_core as lv
from locvqa_core.engine import ahead
from locvqa_core.engine.glimpse_answerer import AHEAD_SLICES
from locvqa_core.worker.server import Server
from tests.engine.painted import LIVER, fat, painted_engine, scan_of

QUESTION = "Is there liver in this region?"


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(ahead, "IDLE_SECONDS", 0)


def box(scan, first, last):
    return lv.Region.from_box(scan, (20, 20, first), (30, 30, last))


def test_nearby_slices_are_ready_before_they_are_asked_about(monkeypatch):
    voxels = fat(slices=40)
    voxels[9, 10:40, 10:40] = LIVER
    (engine, network), scan = painted_engine(monkeypatch), scan_of(voxels)
    engine.ask(scan, box(scan, 2, 3), QUESTION)
    engine.look_ahead(box(scan, 2, 3)).wait()
    assert network.tiles_seen == 4 + AHEAD_SLICES
    answer = engine.ask(scan, box(scan, 0, 3 + AHEAD_SLICES), QUESTION)
    assert answer.text == "yes" and network.tiles_seen == 4 + AHEAD_SLICES
    engine.forget()
    assert engine.ask(scan, box(scan, 0, 3 + AHEAD_SLICES), QUESTION) == answer


def test_a_question_stops_it_and_does_not_wait_for_it(monkeypatch):
    (engine, network), scan = painted_engine(monkeypatch), scan_of(fat(slices=40))
    look, has_begun, may_end = network.look, threading.Event(), threading.Event()

    def stuck_in_the_background(tiles):
        if threading.current_thread() is not threading.main_thread():
            has_begun.set()
            assert may_end.wait(60)
        return look(tiles)

    network.look = stuck_in_the_background
    engine.ask(scan, box(scan, 5, 5), QUESTION)
    background = engine.look_ahead(box(scan, 5, 5))
    assert has_begun.wait(60)
    assert engine.ask(scan, box(scan, 6, 6), QUESTION).text == "no" and network.tiles_seen == 2
    may_end.set()
    background.wait()
    assert network.tiles_seen == 3


def test_a_bad_slice_nearby_is_reported_only_when_it_is_asked_about(monkeypatch):
    voxels = fat(slices=3)
    voxels[1, 0, 0] = np.nan
    (engine, _), scan = painted_engine(monkeypatch), scan_of(voxels)
    engine.ask(scan, box(scan, 0, 0), QUESTION)
    engine.look_ahead(box(scan, 0, 0)).wait()
    with pytest.raises(lv.InputError, match="NaN"):
        engine.ask(scan, box(scan, 1, 1), QUESTION)


def test_a_scan_that_was_forgotten_is_not_looked_at(monkeypatch):
    (engine, network), scan = painted_engine(monkeypatch), scan_of(fat(slices=3))
    engine.ask(scan, box(scan, 0, 0), QUESTION)
    engine.forget()
    engine.look_ahead(box(scan, 0, 0)).wait()
    assert network.tiles_seen == 1


def test_the_worker_looks_ahead_after_an_answer(monkeypatch):
    engine, network = painted_engine(monkeypatch)
    started, look_ahead = [], engine.look_ahead
    monkeypatch.setattr(engine, "look_ahead", lambda region: started.append(look_ahead(region)))
    server, affine = Server(Mock(), engine), np.diag([2, 2, 5, 1]).tolist()
    server.handle({"op": "volume", "key": 1, "array": fat(slices=5)})
    region = {"name": "stroke", "offset_zyx": [2, 9, 9], "fraction_off_scan": 0}
    asked = {"volume": 1, "description": {"own_affine": affine, "affine": affine}, "question": QUESTION}
    server.handle(
        {"op": "ask", "id": 1, "inquiry": 1, "region": region, "array": np.ones((1, 3, 3)), **asked}
    )
    started[0].wait()
    assert network.tiles_seen == 5
