from types import SimpleNamespace

import pytest
import torch

from locvqa_core.models import device


def driver_with(gpus, error=0):
    def count(reference):
        reference._obj.value = gpus
        return 0

    return lambda name: SimpleNamespace(cuInit=lambda flags: error, cuDeviceGetCount=count)


def no_driver(name):
    raise OSError(name)


@pytest.mark.parametrize(
    ("build", "driver", "problem"),
    [
        ({"cuda": "13.0"}, driver_with(1), None),
        ({"cuda": "13.0"}, driver_with(0), device.NO_GPU),
        ({"cuda": "13.0"}, driver_with(1, error=100), device.NO_GPU),
        ({"cuda": "13.0"}, no_driver, device.NO_GPU),
        ({"cuda": None}, driver_with(1), device.NO_CUDA),
        ({"cuda": None, "hip": "6.4"}, no_driver, None),
    ],
)
def test_torch_is_asked_wherever_it_may_find_a_gpu(monkeypatch, build, driver, problem):
    monkeypatch.setattr(device, "sys", SimpleNamespace(modules={}))
    monkeypatch.setattr(device, "_torch_build", lambda: build)
    monkeypatch.setattr(device.ctypes, "CDLL", driver)
    monkeypatch.setattr(device, "_cuda_problem", lambda name: None)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda name: "a GPU")
    assert device.choose_device("auto") == device.Device("cpu" if problem else "cuda", problem or "a GPU")


def test_the_build_is_read_as_torch_states_it():
    build = device._torch_build()
    assert (build["cuda"], build["hip"]) == (torch.version.cuda, torch.version.hip)


@pytest.mark.parametrize(
    ("stated", "allowed", "threads"),
    [("", 8, 4), ("", 2, 2), ("1", 8, 1), ("6,2", 8, 6), ("64", 8, 8), ("0", 8, 4)],
)
def test_threads_follow_the_variable_and_the_affinity(monkeypatch, stated, allowed, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", stated)
    monkeypatch.setattr("psutil.cpu_count", lambda logical: 4)
    monkeypatch.setattr(device, "usable_cores", lambda: allowed)
    assert device.cpu_threads() == threads
