from contextlib import suppress

import numpy as np
import pytest
import torch

import locvqa_core as lv
from locvqa_core.engine.glimpse_answerer import GlimpseAnswerer
from locvqa_core.models.accelerated import ON_THE_CPU
from locvqa_core.models.backends import accelerated_network, torch_network
from locvqa_core.models.folder import open_model
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.preprocessing import Canvas

QUESTION = "Is there liver in this region?"


@pytest.fixture(scope="module")
def model():
    return open_model("abdomen-ct")


@pytest.fixture(scope="module")
def volume(ct, device):
    """On a GPU, more than one batch."""
    slices = [np.roll(ct.array[0], z, axis=1) for z in range(2 if device == "cpu" else 40)]
    return lv.Scan.from_array(np.stack(slices), ct.affine @ np.diag([1, 1, 5, 1]), modality="CT")


@pytest.fixture
def gpu(device):
    if device == "cpu":
        pytest.skip("needs a GPU's own memory")
    return device


def answerer_on(network, model):
    answerer = GlimpseAnswerer(model, lambda: "cpu")
    answerer.network = network
    return answerer


def test_the_device_makes_the_same_images(model, volume, device):
    view = AxialView.of(volume)
    canvas, slices = Canvas.of(view, model.card.preprocessing), [view.slice(0), view.slice(1)]
    images = accelerated_network(model, device).images(canvas, slices)
    np.testing.assert_allclose(images, [canvas.image(values) for values in slices], atol=1e-5)


def test_the_device_answers_as_plain_torch_on_the_cpu_does(model, volume, device):
    network = accelerated_network(model, device)
    answerers = [answerer_on(each, model) for each in (torch_network(model), network)]
    random, was_half = np.random.default_rng(0), network.is_half
    corners = random.integers(0, np.subtract(volume.shape_zyx[::-1], (40, 40, 0)), (100, 3))
    boxes = [lv.Region.from_box(volume, corner, np.add(corner, (40, 40, 0))) for corner in corners]
    for region in [lv.Region.whole(volume), *boxes]:
        for concept in model.card.concepts:
            text = f"Is there {concept} in this region?"
            plain, fast = (each.answer(region, text, each.understand(text), None) for each in answerers)
            assert fast.probability == pytest.approx(plain.probability, abs=0.02)
            assert fast.text == plain.text or plain.status == fast.status == "unsure"
    assert network.notice is None and network.is_half == was_half


def test_auto_chooses_the_gpu(ct, gpu):
    engine = lv.load()
    assert engine.device.name == "cuda" and engine.ask(ct, None, QUESTION).text == "yes"


@pytest.mark.parametrize(("spare_mb", "stays"), [(192, True), (0, False)])
def test_a_full_gpu_shrinks_the_batch_and_then_gives_way(model, volume, gpu, spare_mb, stays):
    answerer, whole = answerer_on(accelerated_network(model, gpu), model), lv.Region.whole(volume)
    usual = answerer.answer(whole, QUESTION, answerer.understand(QUESTION), None)
    answerer.forget()
    torch.cuda.empty_cache()
    index = torch.empty(0, device=gpu).device.index
    allowed = torch.cuda.memory_reserved(index) + spare_mb * 2**20 if stays else 1
    total = torch.cuda.get_device_properties(index).total_memory
    torch.cuda.set_per_process_memory_fraction(allowed / total, index)
    failures = torch.cuda.memory_stats(index)["num_ooms"]
    try:
        hoard = [] if stays else every_free_block(gpu)
        cramped = answerer.answer(whole, QUESTION, answerer.understand(QUESTION), None)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, index)
    del hoard
    assert torch.cuda.memory_stats(index)["num_ooms"] > failures
    assert cramped.probability == pytest.approx(usual.probability, abs=0.02)
    assert (ON_THE_CPU not in cramped.detail) == stays


def every_free_block(gpu):
    """The limit holds only for new memory, not for the gaps in what torch has already."""
    blocks = []
    for nbytes in (2**21, 2**17):
        with suppress(torch.cuda.OutOfMemoryError):
            while True:
                blocks.append(torch.empty(nbytes, dtype=torch.uint8, device=gpu))
    return blocks
