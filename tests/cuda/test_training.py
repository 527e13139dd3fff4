import warnings

import pytest
import torch

from locvqa_core.models.device import choose_device, training_dtype
from locvqa_core.models.unet import UNet
from locvqa_core.training import batches
from locvqa_core.training.budget import Budget
from locvqa_core.training.config import Config
from locvqa_core.training.processes import Processes, joined
from locvqa_core.training.run import train
from tests.datasets.phantoms import write_phantoms
from tests.training.children import start_all
from tests.training.miniature import Speck, fit_speck


def test_a_model_trained_on_the_last_gpu_with_loader_workers_has_learned(device, tmp_path, monkeypatch):
    monkeypatch.setattr(UNet, "start_from_imagenet", lambda _: None)  # it would need a download
    monkeypatch.setattr(batches, "loader_workers", lambda _: 2)
    last = f"cuda:{torch.cuda.device_count() - 1}" if device == "cuda" else device
    config = Config(backbone=None, preprocessing={"tile_pixels": 56}, tiles=160, epochs=10)
    data, places = write_phantoms(tmp_path / "data"), set()
    with torch.nn.modules.module.register_module_forward_pre_hook(
        lambda module, inputs: places.add(str(inputs[0].device)) if type(module) is UNet else None
    ):
        card = train(data, tmp_path / "model", config, Budget(), device=last, cache=tmp_path / "cache")
    assert places == {last} and card.figures["kinds"]["large"]["auc"] > 0.9


def test_no_step_waits_for_the_gpu(device, tmp_path):
    if device == "cpu":
        pytest.skip("only a GPU can be waited for")

    def waits(steps):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                dtype = training_dtype(choose_device(device))
                fit_speck(tmp_path / str(steps), Speck(), steps, Processes(device), dtype=dtype)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return sum("synchronizing" in str(each.message) for each in caught)

    few, many = waits(200), waits(600)
    assert few > 0 and many - few < 40  # the progress bar and checkpoints do wait


def fit_on(device, folder):
    with joined(device) as processes:
        if not processes.is_first:
            return processes.follow()
        speck = Speck()
        before = speck.weight.tolist()
        assert fit_speck(folder, speck, 20, processes) == {"steps": 20, "batch_size": 8, "processes": 2}
        assert speck.weight.tolist() != before


def test_two_gpus_fit_together(device, tmp_path):
    if device != "cpu" and torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    devices = ["cpu", "cpu"] if device == "cpu" else ["cuda:0", "cuda:1"]
    results = start_all(tmp_path, *((fit_on, each, tmp_path) for each in devices))
    assert [status for status, _ in results] == [0, 0], results
