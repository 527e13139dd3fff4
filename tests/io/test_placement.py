import numpy as np
import pytest
from hypothesis import given

from locvqa_core import InputError, Scan
from locvqa_core.io.placement import place
from tests.imaging.grids import affines, centres_lps, grid, masks, storage_orders, stored_as


@given(masks, affines(), storage_orders)
def test_a_mask_in_any_storage_order_lands_on_the_same_voxels(mask, affine, order):
    region = place("a", *stored_as(mask, affine, order), Scan.from_array(mask, affine))
    assert (region.mask == mask).all()
    assert region.fraction_off_scan == 0


@given(masks, affines())
def test_a_scan_voxel_takes_the_mask_voxel_that_holds_its_centre(mask, affine):
    scan = Scan.from_array(np.zeros((40, 40, 40)), grid((0.9, 0.8, 0.7), affine[:3, 3] - 15))
    index = (centres_lps(scan.shape_zyx, scan.affine) - affine[:3, 3]) @ np.linalg.inv(affine[:3, :3]).T
    mask[0, 0, 0] = True
    expected = np.pad(mask, 1)[
        tuple(np.clip(np.rint(index[..., ::-1]) + 1, 0, np.add(mask.shape, 1)).astype(int).T)
    ].T
    is_clear = (np.abs(index % 1 - 0.5) > 0.01).all(axis=-1)
    assert (place("a", mask, affine, scan).mask == expected)[is_clear].all()


@given(masks, storage_orders)
def test_centres_exactly_between_mask_voxels_fall_the_same_way_in_any_order(mask, order):
    scan = Scan.from_array(np.zeros((9, 9, 9)), grid(origin=(-1.5, -1.5, -1.5)))
    assert (
        place("a", *stored_as(mask, grid(), order), scan).mask == place("a", mask, grid(), scan).mask
    ).all()


def test_a_speck_between_voxel_centres_does_not_vanish():
    scan = Scan.from_array(np.zeros((3, 3, 3)), grid((5, 5, 5)))
    region = place("a", np.ones((1, 1, 1), bool), grid(origin=(6.5, 1.5, 9)), scan)
    assert np.argwhere(region.mask).tolist() == [[2, 0, 1]]


def test_the_share_that_was_cut_away_is_recorded():
    region = place(
        "a", np.ones((4, 2, 2), bool), grid(origin=(0, 0, 2)), Scan.from_array(np.zeros((3, 3, 3)), grid())
    )
    assert (region.voxel_count, region.fraction_off_scan) == (4, 0.75)


def test_a_mask_beside_the_scan_is_refused():
    with pytest.raises(InputError, match="does not overlap"):
        place(
            "a",
            np.ones((2, 2, 2), bool),
            grid(origin=(3, 0, 0)),
            Scan.from_array(np.zeros((3, 3, 3)), grid()),
        )
