"""The fast ways agree with SciPy's, by which existing models were trained."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from locvqa_core.transforms.resampling import Grid, Rectangle
from locvqa_core.transforms.tiles import cut, interior_of

shapes = st.tuples(st.integers(1, 60), st.integers(1, 60))
steps = st.tuples(st.floats(0.03, 4), st.floats(0.03, 4))


def noise(shape):
    return np.random.default_rng(shape).random(shape, np.float32)


@given(shapes, steps)
def test_shrinking_is_a_blur_and_then_linear_interpolation(shape, steps):
    grid, values = Grid.around(shape, np.diag(steps)), noise(shape)
    blurred = ndimage.gaussian_filter(values, np.maximum(1 / np.array(steps) - 1, 0) / 2)
    assert grid.is_aligned
    np.testing.assert_allclose(grid.shrink(values), grid.sample(blurred, order=1), atol=2e-6)


@given(shapes, shapes)
def test_interpolating_an_axis_at_a_time_changes_nothing(shape, counts):
    image = noise(shape)
    rows, columns = (np.linspace(-2, size + 1, count) for size, count in zip(shape, counts, strict=True))
    expected = ndimage.map_coordinates(
        image, np.meshgrid(rows, columns, indexing="ij"), order=1, mode="nearest"
    )
    values = Grid.around(shape, np.eye(2)).interpolate(image, rows[:, None], columns[None])
    np.testing.assert_allclose(values, expected, atol=2e-6)


@pytest.mark.parametrize("angle", [0, 0.4])
@given(shapes, steps, shapes, shapes)
def test_a_footprint_holds_every_pixel_whose_centre_is_inside(angle, shape, steps, start, sides):
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    grid, stop = Grid.around(shape, turn @ np.diag(steps)), np.add(start, sides)
    rows, columns = (at + 1e-3 for at in grid.centres(Rectangle(0, 0, *shape)))
    inside = (rows >= start[0]) & (rows < stop[0]) & (columns >= start[1]) & (columns < stop[1])
    area = grid.footprint(start, stop)
    assert inside[area.top : area.bottom, area.left : area.right].sum() == inside.sum()
    assert angle or area.size == inside.sum()


@given(shapes, st.integers(1, 4), st.integers(1, 4))
def test_the_interior_is_an_erosion(shape, rows, columns):
    mask = noise(shape) < 0.98
    eroded = ndimage.minimum_filter(mask, (2 * rows + 1, 2 * columns + 1))
    assert np.array_equal(interior_of(mask, rows, columns), eroded[rows:-rows, columns:-columns])


@given(shapes, st.integers(-70, 70), st.integers(-70, 70), shapes)
def test_a_cut_is_zero_beyond_the_image(shape, row, column, sides):
    expected = np.pad(noise(shape), 130)[130 + row :, 130 + column :][: sides[0], : sides[1]]
    assert np.array_equal(cut(noise(shape), (row, column), sides), expected)
