import json

import numpy as np
import pytest
from hypothesis import given
from scipy.spatial.transform import Rotation

from locvqa_core import InputError, Scan, read_regions
from locvqa_core.io.regions import read_segments
from tests.imaging.grids import affines, centres_lps, centroid_lps, grid

SCAN = Scan.from_array(np.zeros((10, 80, 80)), grid((0.5, 0.5, 2), (-10, -20, 0)))
ROI = {"type": "ROI", "coordinateSystem": "LPS", "center": [5.2, -8.2, 7], "size": [4, 6, 8]}


def save(folder, *markups):
    path = folder / "lesion.mrk.json"
    path.write_text(json.dumps({"markups": markups}, indent=1))
    return path


def curve(points, system="LPS"):
    points = [{"position": list(point)} for point in points]
    return {"type": "ClosedCurve", "coordinateSystem": system, "controlPoints": points}


@given(affines())
def test_a_turned_roi_holds_the_voxel_centres_inside_it(tmp_path_factory, affine):
    centres = centres_lps((12, 12, 12), affine)
    turn, size = Rotation.from_rotvec([0.3, 0.5, 0.7]).as_matrix(), np.array([5, 8, 11])
    roi = ROI | {
        "center": centres[6, 5, 4].tolist(),
        "size": size.tolist(),
        "orientation": turn.ravel().tolist(),
    }
    (region,) = read_regions(
        save(tmp_path_factory.mktemp("roi"), roi), Scan.from_array(centres[..., 0], affine)
    )
    depth = (size / 2 - np.abs((centres - centres[6, 5, 4]) @ turn)).min(axis=-1)
    assert (region.mask == (depth > 0))[np.abs(depth) > 1e-3].all()


@pytest.mark.parametrize(("system", "signs"), [("LPS", (1, 1, 1)), ("RAS", (-1, -1, 1))])
def test_lps_and_ras_give_the_same_place(tmp_path, system, signs):
    angles = np.linspace(0, 2 * np.pi, 6, endpoint=False)
    hexagon = np.c_[5 + 10 * np.cos(angles), -8 + 10 * np.sin(angles), np.full(6, 6.4)]
    roi = ROI | {"coordinateSystem": system, "center": np.multiply(ROI["center"], signs).tolist()}
    box, disc = read_regions(save(tmp_path, roi, curve(hexagon * signs, system) | {"name": "disc"}), SCAN)
    assert (box.name, box.voxel_count, disc.name) == ("lesion 1", 8 * 12 * 4, "disc")
    assert centroid_lps(box) == pytest.approx([5.25, -8.25, 7])
    assert centroid_lps(disc) == pytest.approx([5, -8, 6], abs=0.05)
    # Slicer draws a spline, which is round; the hexagon itself would be 17% smaller.
    assert disc.voxel_count / 4 == pytest.approx(np.pi * 100, rel=0.02)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.upper().encode(),
    ],
)
def test_an_editors_changes_leave_the_region_as_it_was(tmp_path, resave):
    path = save(tmp_path, ROI)
    (expected,) = read_regions(path, SCAN)
    path.write_bytes(resave(path.read_text()))
    assert (read_regions(path, SCAN)[0].mask == expected.mask).all()


def test_an_roi_that_leaves_the_scan_records_how_much(tmp_path):
    (region,) = read_regions(save(tmp_path, ROI | {"center": [5, -8, -1]}), SCAN)
    assert region.fraction_off_scan == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("markup", "cause"),
    [
        (ROI | {"center": [500, 0, 0]}, "does not overlap"),
        (ROI | {"size": [0, 0, 0]}, "empty"),
        (ROI | {"size": "4,6;8"}, "'size'.*3 numbers"),
        (ROI | {"insideOut": True}, "inside out"),
        (ROI | {"coordinateSystem": "IJK"}, "LPS or RAS"),
        ({"type": "Fiducial"}, "encloses nothing"),
        (curve([(0, 0, 0), (5, 5, 0)]), "fewer than three"),
        (curve([(0, 0, 90), (5, 5, 90), (0, 5, 90)]), "does not overlap"),
    ],
)
def test_an_unusable_markup_is_named_with_its_cause(tmp_path, markup, cause):
    with pytest.raises(InputError, match=cause):
        read_regions(save(tmp_path, markup), SCAN)
    assert read_segments(save(tmp_path, markup, ROI), SCAN)[1].voxel_count == 8 * 12 * 4


@pytest.mark.parametrize(
    ("text", "cause"), [('{\n"markups": [', "line 2"), ("[]", "no list"), ('{"markups": []}', "empty")]
)
def test_other_json_is_refused(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_regions(tmp_path / "a.json", SCAN)


def test_markups_need_an_image_with_patient_coordinates(tmp_path):
    with pytest.raises(InputError, match="the image has none"):
        read_regions(save(tmp_path, ROI), Scan.from_array(np.zeros((1, 9, 9))))


def test_one_column_cut_from_a_long_roi_is_noticed(tmp_path):
    wide = Scan.from_array(np.zeros((4, 4, 300)), grid())
    (region,) = read_regions(save(tmp_path, ROI | {"center": [98.5, 1.5, 1.5], "size": [200, 2, 2]}), wide)
    assert region.fraction_off_scan == pytest.approx(1 / 200, rel=0.05)
