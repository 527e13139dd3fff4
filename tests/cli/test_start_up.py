"""What a command imports decides how soon it starts."""

import os
import subprocess
import sys

import pytest
import torch

from locvqa_core.models.backends import open_network
from locvqa_core.models.folder import open_model

PROGRAM = """import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from locvqa_core.cli.main import main
main()"""
BOX = "--box", "150,245,175,270"


def run(*words):
    command = [sys.executable, "-c", PROGRAM, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, set(done.stderr.split())


def test_help_loads_no_numerical_library():
    printed, modules = run("--help")
    assert "ask" in printed and "typer" in modules and not modules & {"numpy", "torch"}


@pytest.mark.parametrize("words", [["inspect"], ["ask", *BOX, "-q", "What is the mean of this region?"]])
def test_inspecting_and_measuring_load_no_network(demo_path, words):
    _, modules = run(words[0], demo_path, *words[1:])
    assert "pydicom" in modules and not modules & {"torch", "onnxruntime"}


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU is reached through torch")
def test_a_cold_question_loads_no_torch_once_the_model_is_exported(demo_path):
    open_network(open_model("abdomen-ct"), "cpu")
    printed, modules = run("ask", demo_path, *BOX, "-q", "Is there liver here?")
    assert "yes" in printed and "onnxruntime" in modules
    assert not modules & {"torch", "timm", "onnx", "matplotlib", "SimpleITK", "scipy.ndimage"}


@pytest.mark.skipif(sys.platform != "linux", reason="the folders are those of Linux")
def test_onnx_runtime_starts_no_telemetry(tmp_path):
    """With it on, the mere import stores a device identifier in the user's cache."""
    environment = {**os.environ, "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    environment["ORT_DISABLE_TELEMETRY"] = "0"
    subprocess.run([sys.executable, "-c", "import locvqa_core.models.runtime"], check=True, env=environment)
    assert not list(tmp_path.iterdir())
