import contextlib
import importlib
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "LocVQAExtension"))  # As --additional-module-paths does.

from tests.extension.application import Application
from tests.extension.workbench import Logic, Workbench, host_in


@pytest.fixture(scope="session")
def lasting_application():
    # Mesa and PyTorch's triton each bring an LLVM. With Mesa's first, later tests of the model crash.
    with contextlib.suppress(ImportError):
        importlib.import_module("triton")
    return Application()


@pytest.fixture
def application(lasting_application):
    yield lasting_application
    lasting_application.close_scene()


@pytest.fixture
def scene(application):
    return application.scene


@pytest.fixture(scope="session")
def lasting_logic(lasting_application, tmp_path_factory):
    """One worker serves most tests, as one serves a day's work."""
    logic = Logic(host_in(tmp_path_factory.mktemp("user"), lasting_application.scene))
    yield logic
    logic.close()


@pytest.fixture
def logic(application, lasting_logic):
    return lasting_logic


@pytest.fixture
def bench(application, logic):
    bench = Workbench(application, logic)
    yield bench
    bench.close()


@pytest.fixture
def ct(application, demo_path):
    return application.load(demo_path)


@pytest.fixture(autouse=True)
def no_exception_in_a_slot(monkeypatch):
    """Qt prints an exception from a timer or a button, and carries on."""
    raised = []
    monkeypatch.setattr("sys.excepthook", lambda _kind, error, _trace: raised.append(error))
    yield
    if raised:
        raise raised[0]
