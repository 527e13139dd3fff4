"""These tests also run through benchmarks/cuda.py, on a machine without DICOM libraries or a network."""

import os

import pytest
import torch

import locvqa_core as lv


@pytest.fixture(scope="session")
def device():
    name = os.environ.get("LOCVQA_TEST_DEVICE")
    if not name and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    return name or "cuda"


@pytest.fixture(scope="session")
def ct(request):
    """The demo's slice."""
    return lv.read_scan(os.environ.get("LOCVQA_TEST_CT") or request.getfixturevalue("demo_path"))
