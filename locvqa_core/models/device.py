"""Choosing where, and in what precision, a network runs."""

import timeit
from dataclasses import dataclass

import torch

from locvqa_core.errors import InputError


@dataclass(frozen=True)
class Device:
    name: str
    reason: str


def choose_device(wanted: str) -> Device:
    """ "auto" is CUDA where a real operation succeeds on it, else the CPU."""
    if wanted == "cpu":
        return Device("cpu", "the CPU was asked for")
    name = "cuda" if wanted == "auto" else wanted
    problem = _cuda_problem(name)
    if problem is None:
        return Device(name, torch.cuda.get_device_name(name))
    if wanted == "auto":
        return Device("cpu", problem)
    raise InputError(f"The device '{wanted}' cannot be used: {problem}. Choose 'cpu' or 'auto'.")


def training_dtype(device: Device) -> torch.dtype:
    """Half precision where it is faster. A CPU without bfloat16 instructions emulates it slowly."""
    if device.name != "cpu":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return min(torch.bfloat16, torch.float32, key=_product_seconds)


def _product_seconds(dtype: torch.dtype) -> float:
    matrix = torch.ones(384, 384, dtype=dtype)
    return min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=8))


def _cuda_problem(name: str) -> str | None:
    if not torch.cuda.is_available():
        return "no CUDA GPU was found" if torch.version.cuda else "this build of PyTorch has no CUDA"
    try:
        # A GPU newer than the build counts as available, and fails only at its first kernel.
        ones = torch.ones(1, 1, 4, 4, device=name)
        torch.nn.functional.conv2d(ones, ones).item()
    except RuntimeError as error:
        return f"CUDA failed ({str(error).splitlines()[0]})"
    return None
