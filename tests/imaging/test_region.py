import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from locvqa_core import InputError, Region, Scan
from tests.imaging.grids import affines, centres_lps, masks

SHAPE = (7, 8, 9)
SCAN = Scan.from_array(np.zeros(SHAPE))
indices = st.tuples(*[st.integers(-4, 11)] * 3)


@given(masks)
def test_a_mask_comes_back_whole_from_a_tight_crop(mask):
    region = Region.from_mask(Scan.from_array(np.zeros(mask.shape)), mask)
    assert (region.mask == mask).all()
    assert region.crop.shape == tuple(np.ptp(np.argwhere(mask), axis=0) + 1)


@given(masks, indices)
def test_a_crop_keeps_exactly_the_voxels_on_the_scan(crop, offset):
    expected = {tuple(at) for at in np.argwhere(crop) + offset if ((at >= 0) & (at < SHAPE)).all()}
    if expected:
        assert set(map(tuple, np.argwhere(Region.from_crop(SCAN, crop, offset).mask))) == expected
    else:
        with pytest.raises(InputError, match="outside the scan"):
            Region.from_crop(SCAN, crop, offset)


@given(indices)
def test_a_box_includes_both_corners_in_either_order(corner):
    xyz = centres_lps(SHAPE, np.eye(4))
    expected = ((xyz >= np.minimum(corner, (3, 2, 1))) & (xyz <= np.maximum(corner, (3, 2, 1)))).all(axis=-1)
    assert (Region.from_box(SCAN, corner, (3, 2, 1)).mask == expected).all()


@given(affines(), st.floats(0.1, 12))
def test_a_sphere_is_round_in_the_patient(affine, radius_mm):
    centres = centres_lps(SHAPE, affine)
    expected = np.linalg.norm(centres - centres[2, 3, 4], axis=-1) <= radius_mm
    assert (
        Region.from_sphere(Scan.from_array(np.zeros(SHAPE), affine), (4, 3, 2), radius_mm).mask == expected
    ).all()


@pytest.mark.parametrize(
    ("mask", "cause"),
    [(np.zeros(SHAPE), "empty"), (np.full(SHAPE, np.nan), "NaN"), (np.ones((2, 2, 2)), "shaped")],
)
def test_an_unusable_mask_is_refused_with_its_cause(mask, cause):
    with pytest.raises(InputError, match=cause):
        Region.from_mask(SCAN, mask)


def test_boxes_and_spheres_know_how_much_of_them_was_cut_off():
    scan, lone_slice = (Scan.from_array(np.zeros((slices, 40, 40)), np.eye(4)) for slices in (40, 1))
    assert Region.from_box(scan, (0, 0, 0), (39, 39, 39)).fraction_off_scan == 0
    assert Region.from_box(scan, (30, 0, 0), (49, 9, 9)).fraction_off_scan == 0.5
    assert Region.from_sphere(scan, (10, 10, 10), 10).fraction_off_scan == 0
    assert Region.from_sphere(scan, (0, 20, 20), 15).fraction_off_scan == pytest.approx(0.45, abs=0.05)
    assert Region.from_sphere(lone_slice, (20, 20, 0), 15).fraction_off_scan == 0
    with pytest.raises(InputError, match="radius"):
        Region.from_sphere(scan, (0, 0, 0), 1e300)
