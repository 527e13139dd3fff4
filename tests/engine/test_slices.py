import gc
import weakref

import numpy as np
import pytest

import locvqa_core as lv
from locvqa_core.engine import slices
from tests.engine.painted import LIVER, fat, painted_engine, scan_of

QUESTION = "Is there liver in this region?"


def test_only_touched_slices_are_encoded_and_only_once(monkeypatch):
    (engine, network), scan = painted_engine(monkeypatch), scan_of(fat(slices=20))
    engine.ask(scan, lv.Region.from_box(scan, (5, 5, 3), (9, 9, 5)), QUESTION)
    engine.ask(scan, lv.Region.from_box(scan, (50, 50, 4), (70, 90, 6)), "What is in this region?")
    assert network.tiles_seen == 4


def test_a_region_beyond_the_field_of_view_is_seen_whole(monkeypatch):
    voxels = fat(rows=200, columns=400)
    voxels[0, 20:180, 4:396] = LIVER
    (engine, network), scan = painted_engine(monkeypatch), scan_of(voxels)
    engine.ask(scan, lv.Region.from_box(scan, (190, 90, 0), (210, 110, 0)), QUESTION)
    assert network.tiles_seen == 1
    assert engine.ask(scan, lv.Region.from_box(scan, (5, 21, 0), (6, 22, 0)), QUESTION).text == "yes"
    assert np.abs(engine.ask(scan, None, QUESTION).glimpses[0] - (voxels == LIVER)).max() < 0.01


def test_the_couch_costs_no_tiles(monkeypatch):
    voxels = np.full((1, 250, 250), -1000)
    voxels[0, 80:170, 80:170], voxels[0, 230:233] = -100, 200
    engine, network = painted_engine(monkeypatch)
    assert engine.ask(scan_of(voxels), None, QUESTION).text == "no"
    assert network.tiles_seen == 1


def test_the_cache_is_bounded_and_answers_do_not_depend_on_it(monkeypatch):
    voxels = fat(slices=20)
    voxels[:, 10:90, 10:90] = LIVER
    monkeypatch.setattr(slices, "CACHE_BYTES", 200_000)
    (engine, network), scan = painted_engine(monkeypatch), scan_of(voxels)
    first, second = (engine.ask(scan, None, "How much of this region is liver?") for _ in range(2))
    assert first == second and first.text == "64%"
    assert 30 < network.tiles_seen < 40


def test_a_cancelled_question_keeps_its_work(monkeypatch):
    (engine, network), scan = painted_engine(monkeypatch), scan_of(fat(slices=20))

    def cancel(done, total):
        if done >= 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        engine.ask(scan, None, QUESTION, cancel)
    assert engine.ask(scan, None, QUESTION).text == "no"
    assert network.tiles_seen == 20


def test_the_engine_does_not_keep_a_scan_alive(monkeypatch):
    (engine, _), scan = painted_engine(monkeypatch), scan_of(fat())
    engine.ask(scan, None, QUESTION)
    reference = weakref.ref(scan)
    del scan
    gc.collect()
    assert reference() is None


def test_nan_voxels_are_refused(monkeypatch):
    voxels = fat()
    voxels[0, 3, 3] = np.nan
    with pytest.raises(lv.InputError, match="NaN"):
        painted_engine(monkeypatch)[0].ask(scan_of(voxels), None, QUESTION)
