import numpy as np
import pytest
import torch

import locvqa_core as lv
from locvqa_core.models import export, network, runtime
from locvqa_core.models.backends import open_network, torch_network
from locvqa_core.models.folder import Model, open_model
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.preprocessing import Canvas
from locvqa_core.transforms.tiles import cut
from tests.models.small import continued_model, small_model, some_tiles


@pytest.fixture(scope="module")
def model():
    return small_model()


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / name)


def assert_as_torch(model, tiles):
    fast = open_network(model, "cpu")
    assert isinstance(fast, runtime.OnnxNetwork)
    for mine, theirs in zip(fast.look(tiles), torch_network(model).look(tiles), strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize("name", ["abdomen-ct", "fundus"])
def test_a_bundled_model_sees_what_it_sees_in_torch(name, demo_path):
    model, view = open_model(name), AxialView.of(lv.read_scan(demo_path))
    preprocessing = model.card.preprocessing
    tile = cut(Canvas.of(view, preprocessing).image(view.slice(0)), (20, 20), preprocessing.tile_pixels)
    assert_as_torch(model, np.broadcast_to(tile, (1, *preprocessing.tile_shape)).copy())


def test_so_does_a_continued_model(own_cache):
    assert_as_torch(continued_model(), some_tiles(3))


def test_a_tiles_glimpses_do_not_depend_on_its_batch_or_the_threads(model, monkeypatch):
    monkeypatch.setattr(runtime, "cpu_threads", lambda: 2)
    fast, tiles = open_network(model, "cpu"), some_tiles(5)
    alone = np.concatenate([fast.look(tile[None])[0] for tile in tiles])
    np.testing.assert_allclose(fast.look(tiles)[0], alone, atol=1e-6)


def test_new_weights_or_a_new_network_are_exported_but_not_a_new_calibration(model, own_cache, monkeypatch):
    exports = []
    monkeypatch.setitem(export.EXPORTS, "heads", lambda network: exports.append(1) or b"graph")
    monkeypatch.setattr(runtime, "_load", lambda content, threads: None)

    def is_exported(weights=model.weights, **changes):
        exports.clear()
        open_network(Model(model.card.model_copy(update=changes), weights), "cpu")
        return bool(exports)

    assert is_exported() and not is_exported()
    assert not is_exported(calibration=model.card.calibration.model_copy(update={"neighbour_limit": 0.1}))
    assert is_exported(overlapping=True)
    assert is_exported({**model.weights, "domain.mean": model.weights["domain.mean"] + 1})


@pytest.mark.parametrize("exporter", [lambda network: 1 / 0, lambda network: b"no graph"])
def test_torch_answers_where_the_export_fails(model, own_cache, monkeypatch, caplog, exporter):
    monkeypatch.setitem(export.EXPORTS, "heads", exporter)
    logits, _ = open_network(model, "cpu").look(some_tiles(1))
    assert np.array_equal(logits, torch_network(model).look(some_tiles(1))[0])
    assert "so PyTorch does" in caplog.text


def test_each_concept_loses_by_its_strongest_rival_even_in_a_tie():
    logits = torch.randint(-8, 8, (2, 5, 9, 9), generator=torch.Generator().manual_seed(0)).float()
    rivals = torch.stack([logits[:, torch.arange(5) != own].amax(dim=1) for own in range(5)], dim=1)
    expected = logits - torch.nn.functional.softplus(rivals + network.RIVAL_MARGIN)
    assert torch.allclose(network.compete(logits), expected, atol=1e-5)


@pytest.mark.parametrize("spoil", [lambda mean: mean[:1], lambda mean: mean.astype(np.float64)])
def test_a_domain_check_that_does_not_fit_is_refused(model, own_cache, spoil):
    weights = {**model.weights, "domain.mean": spoil(model.weights["domain.mean"])}
    with pytest.raises(lv.InputError, match="do not fit"):
        open_network(Model(model.card, weights), "cpu")
