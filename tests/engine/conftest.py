import numpy as np
import pytest

import locvqa_core as lv


@pytest.fixture(scope="session")
def demo(demo_path):
    return lv.read_scan(demo_path)


@pytest.fixture(scope="session")
def volume(demo):
    """Three slices of the demo CT at half its resolution, each shifted a little."""
    slices = [np.roll(demo.array[0, ::2, ::2], shift, axis=1) for shift in (-2, 0, 3)]
    return lv.Scan.from_array(np.stack(slices), demo.affine @ np.diag([2, 2, 5, 1]), modality="CT")
