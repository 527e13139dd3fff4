import pytest

from tests.localized.miniatures import RESNET, recipe, run, write_dme, write_instruments


@pytest.fixture(scope="session")
def resnet():
    return RESNET


@pytest.fixture(scope="session")
def instruments(tmp_path_factory):
    return write_instruments(tmp_path_factory.mktemp("instruments") / "STS2017_v1")


@pytest.fixture(scope="session")
def instruments_model(instruments, resnet):
    run(instruments, instruments.parent / "model", recipe(resnet, epochs=60))
    return instruments.parent / "model"


@pytest.fixture(scope="session")
def dme(tmp_path_factory):
    return write_dme(tmp_path_factory.mktemp("dme") / "DME_v1")


@pytest.fixture(scope="session")
def dme_model(dme, resnet):
    run(dme, dme.parent / "model", recipe(resnet, epochs=60, flips=False))
    return dme.parent / "model"
