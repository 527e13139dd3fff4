"""Choosing where, in what precision and on how many threads a network runs.

torch takes seconds to import, so it is asked only where a GPU may be found.
"""

import ctypes
import os
import runpy
import sys
import timeit
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from locvqa_core.errors import InputError

if TYPE_CHECKING:
    import torch

DEVICE_NAMES = r"auto|cpu|cuda(:[0-9]+)?"
DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
NO_GPU, NO_CUDA = "no CUDA GPU was found", "this build of PyTorch has no CUDA"
MOST_THREADS = 16  # one thread prepares the slices, and cannot feed more


@dataclass(frozen=True)
class Device:
    name: str
    reason: str


def choose_device(wanted: str) -> Device:
    """ "auto" is CUDA where a real operation succeeds on it, else the CPU."""
    if wanted == "cpu":
        return Device("cpu", "the CPU was asked for")
    name = "cuda" if wanted == "auto" else wanted
    problem = (None if "torch" in sys.modules else _problem_without_torch()) or _cuda_problem(name)
    if problem is None:
        import torch

        return Device(name, torch.cuda.get_device_name(name))
    if wanted == "auto":
        return Device("cpu", problem)
    raise InputError(f"The device '{wanted}' cannot be used: {problem}. Choose 'cpu' or 'auto'.")


def training_dtype(device: Device) -> "torch.dtype":
    """Half precision where it is faster. A CPU without bfloat16 instructions emulates it slowly."""
    import torch

    if device.name != "cpu":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return min(torch.bfloat16, torch.float32, key=_product_seconds)


def usable_cores() -> int:
    import psutil

    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def cpu_threads() -> int:
    """OMP_NUM_THREADS, which batch workers and job schedulers set, or else one for each physical core."""
    import psutil

    stated = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    wanted = (stated.isdecimal() and int(stated)) or psutil.cpu_count(logical=False) or MOST_THREADS
    return min(wanted, usable_cores(), MOST_THREADS)


def _product_seconds(dtype: "torch.dtype") -> float:
    import torch

    matrix = torch.ones(384, 384, dtype=dtype)
    return min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=8))


def _problem_without_torch() -> str | None:
    """Only what is certain: torch reaches a GPU through this same driver."""
    build = _torch_build()
    if build.get("hip"):  # AMD's GPUs go by the name "cuda" too, with another driver
        return None
    if not build.get("cuda"):
        return NO_CUDA
    try:
        driver = ctypes.CDLL(DRIVER)
    except OSError:
        return NO_GPU
    count = ctypes.c_int()
    has_failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return NO_GPU if has_failed or not count.value else None


def _torch_build() -> dict[str, object]:
    """The constants of `torch.version`."""
    spec = find_spec("torch")
    return runpy.run_path(str(Path(spec.origin).with_name("version.py"))) if spec and spec.origin else {}


def _cuda_problem(name: str) -> str | None:
    import torch

    if not torch.cuda.is_available():
        return NO_GPU if torch.version.cuda else NO_CUDA
    try:
        # A GPU newer than the build counts as available, and fails only at its first kernel.
        ones = torch.ones(1, 1, 4, 4, device=name)
        torch.nn.functional.conv2d(ones, ones).item()
    except RuntimeError as error:
        return f"CUDA failed ({str(error).splitlines()[0]})"
    return None
