from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from scipy.spatial.distance import pdist
from skimage.measure import marching_cubes

from locvqa_core import Region, Scan
from locvqa_core.errors import Declined
from locvqa_core.imaging.measurements import Quantity, measure
from tests.imaging.grids import affines, centres_lps, grid, masks, storage_orders, stored_as

SIZES = [Quantity.VOLUME, Quantity.AREA, Quantity.LONG_AXIS, Quantity.SHORT_AXIS, Quantity.DIAMETER_3D]


def region_of(mask, affine=None, values=None, **facts):
    return Region.from_mask(Scan.from_array(mask if values is None else values, affine, **facts), mask)


@given(masks, affines(), storage_orders)
def test_storage_order_changes_no_size(mask, affine, order):
    one, other = region_of(mask, affine), region_of(*stored_as(mask, affine, order))
    for quantity in SIZES:
        assert measure(other, quantity).value == pytest.approx(measure(one, quantity).value, rel=1e-4)


@given(masks, affines())
def test_the_3d_diameter_is_that_of_the_marching_cubes_mesh(mask, affine):
    vertices = marching_cubes(np.pad(mask, 1), 0.5, method="lorensen")[0][:, ::-1] @ affine[:3, :3].T
    assert measure(region_of(mask, affine), Quantity.DIAMETER_3D).value == pytest.approx(
        pdist(vertices).max()
    )


@pytest.mark.parametrize(
    "axes",
    [
        np.diag([0.5, 0.7, 1.2]),
        [[0.5, 0, 0], [0, 0, 0.7], [0, -0.8, 0]],  # coronal
        [[0, 0, -0.6], [0.5, 0, 0], [0, -0.9, 0]],  # sagittal
        [[0.4, -0.42, 0], [0.3, 0.56, 0.3], [0, 0, 1]],  # turned and sheared
    ],
)
def test_an_ellipsoid_has_its_true_sizes_on_any_grid(axes):
    affine = grid(axes, -np.array(axes) @ [60.3, 60.2, 60.1])
    turned = centres_lps((120, 120, 120), affine) @ [[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]]
    region = region_of(((turned / [20, 10, 25]) ** 2).sum(axis=-1) <= 1, affine)
    volume, area, *lengths = (measure(region, quantity).value for quantity in SIZES)
    assert volume == pytest.approx(4 / 3 * np.pi * 20 * 10 * 25 / 1000, rel=0.005)
    assert area == pytest.approx(np.pi * 20 * 10, rel=0.01)
    assert lengths == pytest.approx([40, 20, 50], abs=1.2)


def test_a_line_of_pixels_is_measured_from_edge_to_edge():
    region = region_of(np.ones((1, 1, 10), bool), grid((2, 3, 1)))
    assert [measure(region, quantity).text for quantity in SIZES[1:4]] == ["60 mm²", "20 mm", "3 mm"]


def test_the_short_axis_of_a_crescent_does_not_span_its_hollow():
    y, x = np.indices((80, 120))
    crescent = (np.hypot(x - 60, y - 70) < 50) & (np.hypot(x - 60, y - 90) > 60) & (y < 65)
    assert 9 < measure(region_of(crescent[None], grid()), Quantity.SHORT_AXIS).value < 26


def test_a_region_drawn_in_one_coronal_plane_is_measured_there():
    mask = np.zeros((5, 5, 5), bool)
    mask[1:4, 2, 1:3] = True
    area = measure(region_of(mask, grid((1, 1, 5))), Quantity.AREA)
    assert (area.value, area.detail) == (30, "6 pixels in the coronal plane at y = 2.")


@pytest.mark.parametrize("quantity", SIZES)
@pytest.mark.parametrize("affine", [None, grid()])
def test_unknown_spacing_gives_no_millimetres(quantity, affine):
    with pytest.raises(Declined, match="spacing"):
        measure(region_of(np.ones((2, 2, 2), bool), affine, spacing_mm=(None, None, None)), quantity)


@pytest.mark.parametrize("quantity", [Quantity.VOLUME, Quantity.DIAMETER_3D])
def test_a_lone_slice_has_no_volume(quantity):
    with pytest.raises(Declined, match="no slice spacing"):
        measure(region_of(np.ones((1, 2, 2), bool), grid()), quantity)


def test_a_region_cut_by_the_scans_edge_has_no_size_but_has_a_mean():
    region = replace(region_of(np.ones((2, 2, 2), bool), grid()), fraction_off_scan=0.25)
    with pytest.raises(Declined, match=r"25% of the region lies outside.*0\.008 mL"):
        measure(region, Quantity.VOLUME)
    assert "25% of the region" in measure(region, Quantity.MEAN).detail


@given(masks)
def test_intensities_match_numpy_and_do_not_overflow(mask):
    values = np.random.default_rng(0).integers(-32000, 32000, mask.shape, np.int16)
    inside = values[mask].astype(float)
    expected = [inside.mean(), inside.std(), inside.min(), inside.max(), np.ptp(inside)]
    found = [measure(region_of(mask, values=values), quantity).value for quantity in list(Quantity)[5:]]
    assert found == pytest.approx(expected)


def test_only_the_slices_that_hold_the_region_are_decoded():
    decoded = []
    scan = Scan((9, 1, 1), lambda z: decoded.append(z) or np.zeros((1, 1)), grid(), (1, 1, 1))
    region = Region.from_mask(scan, np.isin(np.arange(9), [2, 6]).reshape(9, 1, 1))
    for quantity in [*SIZES, Quantity.MEAN]:
        measure(region, quantity)
    assert decoded == [2, 6]


@pytest.mark.parametrize(
    ("facts", "text", "detail"),
    [
        ({"unit": "HU"}, "-5 to 120 HU", "2 voxels"),
        ({}, "-5 to 120", "names no unit"),
        ({"unit": "Bq/mL"}, "-5 to 120 Bq/mL", "not SUV"),
        ({"is_picture": True}, "-5 to 120", "display brightness"),
    ],
)
def test_values_carry_only_the_unit_that_the_file_names(facts, text, detail):
    result = measure(
        region_of(np.ones((1, 1, 2), bool), values=np.array([[[-5, 120]]]), **facts), Quantity.RANGE
    )
    assert (result.text, result.unit) == (text, facts.get("unit"))
    assert detail in result.detail


def test_a_colour_picture_has_no_intensity():
    with pytest.raises(Declined, match="colour"):
        measure(Region.whole(Scan.from_array(np.zeros((1, 2, 2, 3)))), Quantity.MEAN)
