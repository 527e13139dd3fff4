import pytest

from locvqa_core.models.open_questions.card import Improved
from locvqa_core.training.budget import Budget
from locvqa_core.training.open_questions.config import OpenConfig
from locvqa_core.training.run import train
from tests.open_questions.sets import write_slake


@pytest.fixture(scope="session")
def open_config():
    design = Improved(pixels=56, hidden=48, cell_size=32, members=1, backbone={"blocks": (1, 2)})
    return OpenConfig(name="toy", design=design, epochs=14, views=1, batch_size=96, learning_rate=6e-3)


@pytest.fixture(scope="session")
def open_run(tmp_path_factory, open_config):
    """A folder with a set in SLAKE's layout, and the model and cache that training made of it."""
    folder = tmp_path_factory.mktemp("open")
    write_slake(folder / "data")
    train(folder / "data", folder / "model", open_config, Budget(), device="cpu", cache=folder / "locvqa")
    return folder
