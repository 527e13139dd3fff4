import pytest
import torch

import locvqa_core as lv
from locvqa_core.models import backbone
from locvqa_core.models.device import choose_device

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def test_the_faster_linear_layer_gives_the_same_values():
    linear, tokens = torch.nn.Linear(8, 12), torch.randn(2, 5, 8)
    assert torch.allclose(backbone.PointwiseLinear(linear)(tokens), linear(tokens), atol=1e-5)


def test_a_gpu_that_fails_gives_way_to_the_cpu_with_the_reason(monkeypatch):
    def no_kernel(*args, **kwargs):
        raise RuntimeError("no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    device = choose_device("auto")
    assert device.name == "cpu" and "no kernel image" in device.reason
    with pytest.raises(lv.InputError, match="no kernel image"):
        choose_device("cuda")


@needs_gpu
def test_cuda_answers_as_the_cpu_does(engine, demo_path):
    scan = lv.read_scan(demo_path)
    on_cpu, on_gpu = (
        each.ask(scan, None, "Is there pancreas here?") for each in (engine, lv.load(device="cuda"))
    )
    assert on_gpu.probability == pytest.approx(on_cpu.probability, abs=0.01)
    assert on_gpu.glimpses[0] == pytest.approx(on_cpu.glimpses[0], abs=0.05)
