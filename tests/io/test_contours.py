import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import grid_points_in_poly

from locvqa_core import InputError, Scan
from locvqa_core.io.contours import fill, flatten
from locvqa_core.io.planes import DrawnOn, layers_of
from tests.imaging.grids import affines, grid

SQUARE = np.array([(2.5, 2.5), (12.5, 2.5), (12.5, 12.5), (2.5, 12.5)])


def filled(contours, scan):
    flat = flatten("a", contours, scan)
    return fill("a", flat, layers_of("a", flat.planes, DrawnOn.THIS_SCAN), scan)


@given(affines(), st.integers(0, 2), st.integers(0, 1000))
def test_crossing_polygons_fill_as_scikit_image_does_on_any_grid_plane(affine, axis, seed):
    polygons = np.random.default_rng(seed).uniform(0, 15, (2, 7, 2))
    expected = np.zeros((16, 16, 16), bool)
    np.moveaxis(expected, axis, 0)[5] = np.logical_xor(
        *(grid_points_in_poly((16, 16), one) for one in polygons)
    )
    contours = [
        np.insert(one, axis, 5, axis=1)[:, ::-1] @ affine[:3, :3].T + affine[:3, 3] for one in polygons
    ]
    assert (filled(contours, Scan.from_array(expected, affine)).mask == expected).all()


def test_an_oblique_outline_gives_a_sheet_one_voxel_thick():
    region = filled(
        [np.c_[SQUARE, 2.1 + 0.5 * SQUARE[:, 0]]], Scan.from_array(np.zeros((16, 16, 16)), grid())
    )
    z, _, x = np.nonzero(region.mask)
    assert len(z) == 100
    assert (z == np.rint(2.1 + 0.5 * x)).all()


def test_an_outline_across_several_slices_is_refused():
    with pytest.raises(InputError, match="one plane"):
        filled([np.c_[SQUARE, [2, 6, 2, 6]]], Scan.from_array(np.zeros((16, 16, 16)), grid()))
