import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from locvqa_core.imaging.scan import Scan
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.bending import Bender
from locvqa_core.transforms.preprocessing import Canvas, Preprocessing


@given(st.integers(0, 2**31), st.integers(2, 30), st.sampled_from([2.0, 5.0]), st.data())
def test_a_sheet_keeps_labels_on_their_pixels_and_its_neighbours_in_order(seed, slices, slice_mm, data):
    heights = np.broadcast_to(np.arange(slices, dtype=np.uint8)[:, None, None], (slices, 40, 60))
    scan = Scan.from_array(heights.astype(np.int16), np.diag([1.6, 1.6, slice_mm, 1]), modality="CT")
    canvas = Canvas.of(AxialView.of(scan, ["axial"]), Preprocessing(window_hu=(0, 100), context_mm=5.5))
    z = data.draw(st.integers(0, slices - 1))
    sample = Bender(canvas, heights, slice_mm).sample(z, np.random.default_rng(seed))
    assert sample["image"].shape == sample["label"].shape == (3, *canvas.shape)
    assert np.abs(100 * sample["image"] - sample["label"]).max() <= 0.501
    below, sheet, above = sample["image"]
    assert (below <= sheet + 1e-6).all() and (sheet <= above + 1e-6).all()
    assert len(np.unique(sample["label"])) > 1
