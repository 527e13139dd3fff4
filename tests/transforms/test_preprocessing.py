import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from locvqa_core import Scan
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.enhancement import scale_enhancement
from locvqa_core.transforms.preprocessing import Canvas, Preprocessing
from locvqa_core.transforms.tiles import plan_tiles


@given(st.floats(0.5, 3), st.floats(0.5, 3), st.floats(0, 2 * np.pi))
def test_a_ball_keeps_its_size_and_place_at_any_spacing_and_rotation(column_mm, row_mm, angle):
    affine = np.eye(4)
    affine[:2, :2] = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    affine[:2, :2] *= column_mm, row_mm
    shape = round(200 / row_mm), round(200 / column_mm)
    centred_yx = np.moveaxis(np.indices(shape), 0, -1) - (np.array(shape) - 1) / 2
    left_back_mm = centred_yx[..., ::-1] @ affine[:2, :2].T
    ball = np.linalg.norm(left_back_mm - (48, -16), axis=-1) < 24
    view = AxialView.of(Scan.from_array(np.where(ball, 3000, -1000)[None], affine))
    image = Canvas.of(view, Preprocessing()).image(view.slice(0))
    centre = ndimage.center_of_mass(image) - (np.array(image.shape) - 1) / 2
    assert centre * 1.6 == pytest.approx((-16, 48), abs=1)
    assert image.sum() * 1.6**2 == pytest.approx(np.pi * 24**2, rel=0.05)


@given(st.integers(1, 200), st.integers(1, 200), st.integers(0, 99))
def test_each_pixel_of_the_body_belongs_to_exactly_one_tile_that_sees_it(rows, columns, seed):
    body = np.random.default_rng(seed).random((rows, columns)) < 0.01
    owners = np.zeros((rows, columns), int)
    for tile in plan_tiles(body.astype(np.float32), 56):
        assert (np.array(tile.corner) <= tile.start).all() and (np.add(tile.corner, 56) >= tile.stop).all()
        owners[tuple(map(slice, np.maximum(tile.start, 0), tile.stop))] += 1
    assert (owners[body] == 1).all() and owners.max() == 1


def test_a_body_that_fits_needs_one_tile_wherever_it_lies():
    image = np.zeros((300, 300), np.float32)
    image[5:20, 240:295] = image[5:60, 290:295] = 1
    assert len(plan_tiles(image, 56)) == 1


def test_an_unenhanced_scan_keeps_its_bone_and_fat():
    slice_hu = np.repeat([[180.0] * 20 + [-90.0] * 20 + [275.0] * 20], 20, axis=0)
    changed = scale_enhancement(slice_hu, (slice_hu == 180).astype(np.uint8), np.zeros(2))
    assert changed[10, [10, 30, 50]] == pytest.approx([40, -90, 275], abs=1)


@given(st.floats(1e-3, 1e4), st.floats(-100, 100), st.booleans())
def test_a_scans_own_range_undoes_any_scale_offset_or_inversion(scale, offset, inverted):
    values = np.random.default_rng(0).gamma(2, size=(3, 20, 20))

    def seen(values, **facts):
        view = AxialView.of(Scan.from_array(values, np.diag([2, 2, 5, 1]), **facts))
        return Canvas.of(view, Preprocessing(window_hu=None)).image(view.slice(1))

    changed = (values + offset) * scale * (-1 if inverted else 1)
    assert seen(changed, inverted=inverted) == pytest.approx(seen(values), abs=1e-3)


def test_a_photographs_black_frame_does_not_change_its_scale():
    def lit_width(frame):
        photograph = np.pad(
            np.full((1, 60, 80, 3), 200, np.uint8), [(0, 0), (frame, frame), (frame, frame), (0, 0)]
        )
        view = AxialView.of(Scan.from_array(photograph, is_picture=True))
        canvas = Canvas.of(view, Preprocessing(window_hu=None, mm_per_pixel=None, colour=True))
        return (canvas.image(view.slice(0))[0] > 0.4).any(axis=0).sum()

    assert [lit_width(0), lit_width(25)] == pytest.approx([217, 217], abs=2)


@pytest.mark.parametrize("window_hu", [(-1e308, 1e308), (0, 1e-300), (5, 5)])
def test_a_window_that_would_give_nan_is_refused(window_hu):
    with pytest.raises(ValueError, match="window_hu"):
        Preprocessing(window_hu=window_hu)
