import subprocess
import sys
from pathlib import Path

import pytest

from tests.datasets.phantoms import write_phantoms

SCRIPT = Path(__file__).parents[2] / "training" / "train.py"
SETTINGS = "preprocessing: {tile_pixels: 56}\ntiles: 160\nepochs: 10\n"


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A folder with data, config.yaml, and the model and cache that training/train.py made of them."""
    folder = tmp_path_factory.mktemp("run") / "Übung [1] für José"
    write_phantoms(folder / "data")
    (folder / "config.yaml").write_text(SETTINGS)
    options = ["--data", "data", "--out", "model", "--config", "config.yaml", "--cache", "cache"]
    subprocess.run([sys.executable, SCRIPT, *options], cwd=folder, check=True)
    return folder
