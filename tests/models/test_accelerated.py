"""The GPU's code, on torch's CPU device."""

import numpy as np
import pytest
import torch

import locvqa_core as lv
from locvqa_core.engine.glimpse_answerer import GlimpseAnswerer
from locvqa_core.models.accelerated import ON_THE_CPU
from locvqa_core.models.backends import accelerated_network, torch_network
from locvqa_core.models.network import GlimpseNetwork
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.preprocessing import Canvas
from tests.engine.painted import fat, scan_of
from tests.models.small import PREPROCESSING, small_model, some_tiles

OUT_OF_MEMORY = torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")


@pytest.fixture(scope="module")
def model():
    return small_model()


@pytest.fixture(scope="module")
def expected(model):
    return torch_network(model).look(some_tiles(7))


def with_room_for(count, monkeypatch, error=OUT_OF_MEMORY):
    tried, forward = [], GlimpseNetwork.forward

    def cramped(self, tiles):
        tried.append(len(tiles))
        if len(tiles) > count:
            raise error
        return forward(self, tiles)

    monkeypatch.setattr(GlimpseNetwork, "forward", cramped)
    return tried


@pytest.mark.parametrize("dtype", [np.int16, np.uint16, np.int32, np.float64])
def test_the_device_makes_the_same_images(model, dtype):
    voxels = np.random.default_rng(0).integers(-300 if dtype != np.uint16 else 0, 500, (3, 90, 70))
    view = AxialView.of(lv.Scan.from_array(voxels.astype(dtype), np.diag([-1.1, 0.9, 5, 1])))
    canvas, slices = Canvas.of(view, PREPROCESSING), [view.slice(index) for index in range(3)]
    assert canvas.is_plain
    images = accelerated_network(model, "cpu").images(canvas, slices)
    np.testing.assert_allclose(images, [canvas.image(values) for values in slices], atol=1e-5)


def test_half_precision_stays_close(model, expected):
    network = accelerated_network(model, "cpu")
    network.is_half = True
    logits, distances = network.look(some_tiles(1))
    assert network.is_half and logits.dtype == distances.dtype == np.float32
    assert 0 < np.abs(logits - expected[0][:1]).max() < 0.02
    np.testing.assert_allclose(distances, expected[1][:1], rtol=2e-3)


def test_values_that_overflow_half_precision_are_computed_again(model):
    network, tiles = accelerated_network(model, "cpu"), 1e5 * some_tiles(1)
    network.is_half = True
    assert np.array_equal(network.look(tiles)[0], torch_network(model).look(tiles)[0])


def test_out_of_memory_shrinks_the_batch(model, expected, monkeypatch):
    tried, network = with_room_for(3, monkeypatch), accelerated_network(model, "cpu")
    np.testing.assert_allclose(network.look(some_tiles(7))[0], expected[0], atol=1e-4)
    network.look(some_tiles(4))
    assert tried == [7, 3, 3, 1, 3, 1] and network.notice is None


@pytest.mark.parametrize("error", [OUT_OF_MEMORY, RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")])
def test_without_room_for_a_tile_the_cpu_answers_and_says_so(model, monkeypatch, caplog, error):
    scan = scan_of(fat(slices=3))
    usual = lv.Engine([model], "cpu").ask(scan, None, "Is there liver here?")
    tried = with_room_for(0, monkeypatch, error)
    monkeypatch.setattr(GlimpseAnswerer, "network", accelerated_network(model, "cpu"))
    answer = lv.Engine([model]).ask(scan, None, "Is there liver here?")
    assert tried == [3, 1] and answer.probability == pytest.approx(usual.probability, abs=1e-4)
    assert ON_THE_CPU in answer.detail and caplog.text.count(ON_THE_CPU) == 1


def test_so_it_does_without_room_for_the_weights(model, expected, monkeypatch):
    lv.Engine([model], "cpu").warm_up()

    def full(*args):
        raise OUT_OF_MEMORY

    monkeypatch.setattr(GlimpseNetwork, "to", full)
    network = accelerated_network(model, "cpu")
    np.testing.assert_allclose(network.look(some_tiles(7))[0], expected[0], atol=1e-3)
    assert network.notice == ON_THE_CPU


def test_other_errors_are_not_taken_for_memory(model, monkeypatch):
    with_room_for(0, monkeypatch, RuntimeError("CUDA error: an illegal instruction was encountered"))
    with pytest.raises(RuntimeError, match="illegal"):
        accelerated_network(model, "cpu").look(some_tiles(2))
