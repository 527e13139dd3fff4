import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# On a busy machine, spinning threads make the tests' tiny networks a hundred times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seeded_torch():
    """torch seeds itself anew in each process. It is not imported here, since most tests do without."""
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def demo_path():
    from pydicom.data import get_testdata_file

    return Path(get_testdata_file("explicit_VR-UN.dcm"))


@pytest.fixture(scope="session")
def engine():
    import locvqa_core as lv

    return lv.load(device="cpu")
