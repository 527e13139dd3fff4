import pytest
import torch

import locvqa_core as lv
from locvqa_core.models import backbone
from locvqa_core.models.device import choose_device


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
