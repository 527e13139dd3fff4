import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from locvqa_core import Region, Scan
from locvqa_core.transforms.axial import PLANES, AxialView
from tests.storage import orders, reorder, stored_as

VOXELS = np.arange(3 * 4 * 5).reshape(3, 4, 5)
angles = st.lists(st.floats(-20, 20), min_size=3, max_size=3)


def oblique(degrees):
    affine = np.diag([0.7, 0.9, 3.0, 1])
    affine[:3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() @ affine[:3]
    return Scan.from_array(VOXELS, affine)


@given(orders, angles)
def test_every_storage_order_has_the_same_view(order, degrees):
    view = AxialView.of(stored_as(oblique(degrees), order))
    assert np.array_equal([view.slice(i) for i in range(3)], VOXELS)
    assert view.mm_from_index == pytest.approx(AxialView.of(oblique(degrees)).mm_from_index)
    assert (*view.pixel_mm, view.slice_mm) == pytest.approx((0.9, 0.7, 3.0))


@given(orders)
def test_a_region_goes_into_the_view_and_back(order):
    scan = stored_as(oblique([0, 0, 0]), order)
    region = Region.from_mask(scan, reorder(np.isin(VOXELS, [26, 27, 52]), order))
    view = AxialView.of(scan)
    crop, offset = view.place(region)
    assert VOXELS[tuple((np.argwhere(crop) + offset).T)].tolist() == [26, 27, 52]
    assert view.offset_in_scan(offset, crop.shape) == region.offset_zyx
    assert np.array_equal(view.turn_back(crop), region.crop)


@pytest.mark.parametrize(
    ("plane", "directions"),
    [("coronal", [[1, 0, 0], [0, 0, -1], [0, 1, 0]]), ("sagittal", [[0, 1, 0], [0, 0, -1], [-1, 0, 0]])],
)
@given(order=orders)
def test_thick_slices_are_seen_upright_in_their_own_plane(plane, directions, order):
    affine = np.eye(4)
    affine[:3, :3] = np.transpose(directions) * [1, 1, 4]
    scan = stored_as(Scan.from_array(VOXELS, affine), order)
    view = AxialView.of(scan, PLANES)
    assert view.plane == plane and np.array_equal(view.turn(scan.array), VOXELS)
    assert view.affine == pytest.approx(affine) and AxialView.of(scan).plane == "axial"


def test_gantry_tilt_is_the_angle_of_the_planes():
    affine = oblique([15, 0, 0]).affine
    affine[:3, 2] = 0, 0, 3
    assert AxialView.of(Scan.from_array(VOXELS, affine)).tilt_degrees == pytest.approx(15)


def test_one_slice_decodes_no_other():
    decoded = []
    scan = Scan(VOXELS.shape, lambda z: decoded.append(z) or VOXELS[z], np.diag([1.0, 1, -1, 1]))
    assert np.array_equal(AxialView.of(scan).slice(0), VOXELS[2])
    assert decoded == [2]
