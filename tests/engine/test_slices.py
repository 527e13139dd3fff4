import gc
import weakref

import numpy as np
import pytest

import locvqa_core as lv
from locvqa_core.engine import patches, slices
from locvqa_core.models.folder import Model
from tests.engine.painted import CARD, LIVER, fat, painted_engine, scan_of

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


def test_an_answer_does_not_depend_on_the_tiles_that_earlier_questions_needed(monkeypatch):
    voxels = fat(columns=400)
    voxels[0, 40:60, 190:210] = voxels[0, 10:90, 10:110] = LIVER
    (engine, _), scan = painted_engine(monkeypatch), scan_of(voxels)
    region = lv.Region.from_sphere(scan, (200, 50, 0), 24)
    first = engine.ask(scan, region, QUESTION)
    engine.ask(scan, None, QUESTION)
    again = engine.ask(scan, region, QUESTION)
    assert again == first and np.array_equal(again.glimpses[0], first.glimpses[0])


@pytest.mark.parametrize("angle", [0, 0.3])
def test_a_voxels_value_is_the_same_however_much_is_placed_or_kept(monkeypatch, angle):
    voxels, affine = fat(rows=200, columns=200), np.diag([0.9, 0.9, 5, 1])
    voxels[0, 50:150, 50:150] = LIVER
    affine[:2, :2] = 0.9 * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    (engine, _), scan = painted_engine(monkeypatch), lv.Scan.from_array(voxels, affine)
    edge = [lv.Region.from_box(scan, (x, 99, 0), (x, 99, 0)) for x in range(46, 58)]
    usual = [engine.ask(scan, region, QUESTION).probability for region in edge]
    monkeypatch.setattr(patches, "WHOLE_PIECE_SHARE", 0)
    monkeypatch.setattr(patches, "PLACED_BYTES", 0)
    engine.forget()
    assert [engine.ask(scan, region, QUESTION).probability for region in edge] == usual
    assert len(set(usual)) > 2


def test_each_slice_is_decoded_once_and_seen_between_its_neighbours(monkeypatch):
    decoded, seen = [], []
    card = CARD.model_copy(update={"preprocessing": CARD.preprocessing.model_copy(update={"context_mm": 5})})
    _, network = painted_engine(monkeypatch)
    look = network.look
    network.look = lambda tiles: seen.extend(tiles[:, :, 50, 50] * 400 - 25) or look(tiles[:, 1])
    scan = lv.Scan((30, 100, 100), lambda z: decoded.append(z) or fat()[0] + z, np.diag([2, 2, 1, 1]))
    lv.Engine([Model(card, {})]).ask(scan, lv.Region.from_box(scan, (5, 5, 2), (9, 9, 20)), QUESTION)
    assert sorted(decoded) == list(range(26))
    assert sorted(np.round(seen).tolist()) == [[max(z - 5, 0), z, z + 5] for z in range(2, 21)]


def test_a_failure_of_the_network_reaches_the_caller(monkeypatch):
    engine, network = painted_engine(monkeypatch)
    network.look = lambda tiles: 1 / 0
    with pytest.raises(ZeroDivisionError):
        engine.ask(scan_of(fat(slices=6)), None, QUESTION)


def test_glimpses_that_are_not_numbers_give_no_answer(monkeypatch):
    engine, network = painted_engine(monkeypatch)
    network.look = lambda tiles: (np.full((1, 3, 56, 56), np.nan, np.float32), np.zeros(1))
    with pytest.raises(lv.InputError, match="overflow"):
        engine.ask(scan_of(fat()), None, QUESTION)


def test_a_scale_that_would_fill_the_memory_is_declined():
    preprocessing = CARD.preprocessing.model_copy(update={"mm_per_pixel": 1e-4})
    engine = lv.Engine([Model(CARD.model_copy(update={"preprocessing": preprocessing}), {})])
    assert "too large" in engine.ask(scan_of(fat()), None, QUESTION).reason
