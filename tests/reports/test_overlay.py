import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from locvqa_core.engine.answer import Answer, Status
from locvqa_core.engine.glimpses import Glimpse, Glimpses
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.reports.overlay import draw, overlay_png
from locvqa_core.reports.plane import Plane
from locvqa_core.reports.wording import headline

LPS = np.random.default_rng(0).random((17, 18, 19)).astype(np.float32)
DECLINED = Answer("Is it $bad$ {x} \\frac 肝?", Status.DECLINED, reason="Not known. " * 99)


def glimpse_of(values, peak_zyx):
    return Glimpse("liver", peak_zyx, lambda: (values, (0, 0, 0)), values.__getitem__)


@given(order=st.permutations(range(3)), steps=st.tuples(*[st.sampled_from([1, -1])] * 3))
def test_storage_order_changes_nothing_in_the_picture(order, steps):
    def stored(voxels):
        return voxels.transpose(order)[tuple(slice(None, None, step) for step in steps)]

    affine = np.eye(4)
    affine[:3, :3] = (np.diag([1, 1.5, 2])[:, ::-1][:, order] * steps)[:, ::-1]
    scan = Scan.from_array(stored(LPS), affine)
    mask = np.zeros(LPS.shape, bool)
    mask[5, 2:4, 7:12] = mask[6, 2, 7] = True
    region = Region.from_mask(scan, stored(mask))
    plane = Plane.through(region)
    assert np.array_equal(plane.pixels(), LPS[5])
    assert np.array_equal(plane.mask(region), mask[5])
    assert np.array_equal(plane.evidence(glimpse_of(stored(LPS), (0, 0, 0))), LPS[5])
    assert plane.side_markers == {"left": "R", "right": "L", "top": "A", "bottom": "P"}
    assert plane.pixel_mm == pytest.approx((1.5, 1))


@pytest.mark.parametrize(
    ("x_y_z_lps", "markers", "top_left"),
    [
        ([(1, 0, 0), (0, 0, 1), (0, 8, 0)], "RLSI", (-1, 0)),  # coronal, stored feet first
        ([(0, -1, 0), (0, 0, -1), (8, 0, 0)], "APSI", (0, -1)),  # sagittal, stored back first
    ],
)
def test_thick_slices_are_shown_in_their_own_plane_head_up(x_y_z_lps, markers, top_left):
    affine = np.eye(4)
    affine[:3, :3] = np.transpose(x_y_z_lps)
    plane = Plane.through(Region.whole(Scan.from_array(LPS, affine)), (3, 0, 0))
    assert "".join(plane.side_markers.values()) == markers
    assert plane.pixels()[0, 0] == LPS[3][top_left]


def test_a_colour_picture_is_shown_as_stored_with_no_side_markers():
    picture = np.zeros((1, 40, 60, 3), np.uint8)
    picture[0, :20, :, 0] = picture[0, 20:, :, 2] = 255
    scan = Scan.from_array(picture, is_picture=True)
    assert not draw(scan, [(None, DECLINED)]).axes[0].texts
    shown = np.asarray(Image.open(io.BytesIO(overlay_png(scan, None, DECLINED))))
    red_rows, blue_rows = (
        np.nonzero((shown == rgba).all(-1))[0] for rgba in [(255, 0, 0, 255), (0, 0, 255, 255)]
    )
    assert 0 < red_rows.max() < blue_rows.min()


def test_the_outline_and_glimpse_lie_on_the_region_at_its_true_aspect():
    scan = Scan.from_array(np.zeros((3, 40, 80), np.int16), np.diag([1, -2, 5, 1]), unit="HU")
    region = Region.from_box(scan, (4, 2, 0), (23, 11, 2))  # 20 x 20 mm, at the patient's right and back
    glimpses = Glimpses((glimpse_of(region.mask.astype(np.float32), (2, 5, 5)),), scan.shape_zyx)
    answer = Answer("Liver?", Status.ANSWERED, "yes", 0.9, glimpses=glimpses)
    shown = np.asarray(Image.open(io.BytesIO(overlay_png(scan, region, answer)))).astype(int)[170:, :515]
    red, green, blue = np.moveaxis(shown[..., :3], -1, 0)
    outline = np.argwhere((red < 60) & (blue > 200))
    tinted = np.argwhere((red > blue + 50) & (green > blue + 50))
    assert np.ptp(outline, axis=0) == pytest.approx([126, 126], abs=4)
    assert outline.mean(0) == pytest.approx(tinted.mean(0), abs=2)
    assert outline[:, 0].min() > 265 and outline[:, 1].max() < 257
    assert draw(scan, [(region, answer)]).axes[1].get_ylabel() == "glimpse: liver"


def test_doubt_comes_before_the_answer_and_no_probability_looks_certain():
    assert headline(Answer("?", Status.UNSURE, "yes", 0.6)).startswith("unsure")
    assert headline(Answer("?", Status.ANSWERED, "yes", 0.9999)) == "answered: yes, probability of yes > 0.99"
