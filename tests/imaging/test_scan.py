import numpy as np
import pytest
from hypothesis import given

from locvqa_core import InputError, Scan
from locvqa_core.imaging.scan import check_size
from tests.imaging.grids import affines, grid


@given(affines())
def test_spacing_multiplies_to_the_voxel_volume_under_gantry_tilt(affine):
    scan = Scan.from_array(np.zeros((2, 3, 4)), affine)
    assert np.prod(scan.spacing_mm) == pytest.approx(abs(np.linalg.det(affine)))


def test_a_lone_slice_has_no_slice_spacing():
    assert Scan.from_array(np.zeros((1, 3, 4)), grid((1, 2, 3))).spacing_mm == (1, 2, None)


def test_a_slice_decodes_no_other():
    decoded = []
    Scan((5, 2, 2), lambda z: decoded.append(z) or np.zeros((2, 2))).slice(3)
    assert decoded == [3]


def test_a_later_slice_with_fractions_is_not_cut_to_the_first_slices_type():
    slices = [np.ones((1, 1), np.int16), np.full((1, 1), 0.5, np.float32)]
    assert Scan((2, 1, 1), slices.__getitem__).array.ravel().tolist() == [1, 0.5]


def test_voxels_cannot_be_changed_through_the_scan():
    with pytest.raises(ValueError, match="read-only"):
        Scan.from_array(np.zeros((1, 2, 2))).array[0, 0, 0] = 1


@pytest.mark.parametrize("affine", [grid((1, 0, 1)), grid((1, np.nan, 1)), np.eye(3)])
def test_a_degenerate_affine_is_refused(affine):
    with pytest.raises(InputError, match="invertible"):
        Scan.from_array(np.zeros((2, 2, 2)), affine)


@pytest.mark.parametrize(("shape", "cause"), [((0, 4, 4), "no voxels"), ((9000, 512, 512), "too large")])
def test_an_empty_or_huge_image_is_refused(shape, cause):
    with pytest.raises(InputError, match=cause):
        check_size(shape)
