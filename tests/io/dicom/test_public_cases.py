"""The public cases in the shared data, against their independently confirmed expected.json."""

import json

import numpy as np
import pytest

import locvqa_core as lv
from locvqa_core.imaging.measurements import Quantity, measure
from locvqa_core.io.dicom.listing import list_dicom
from locvqa_core.io.formats import format_of, read_volume
from locvqa_core.io.regions import read_segments

CAUSES = {
    "uneven": "uneven slice spacing",
    "steps": "uneven slice spacing",
    "echoes": "echo",
    "time points": "time points",
    "orientations": "different orientations",
    "no position": "no position",
}


@pytest.fixture(scope="module")
def cases(shared_data):
    root = shared_data / "dicom"
    return root, json.loads((root / "expected.json").read_text())["cases"]


def check_image(path, expected, is_lossy=False, series=None):
    if isinstance(expected, str):
        with pytest.raises(lv.InputError, match=next(CAUSES[word] for word in CAUSES if word in expected)):
            lv.read_scan(path, series)
        return
    scan = lv.read_scan(path, series)
    assert list(scan.shape_zyx[::-1]) == expected["size"]
    assert scan.is_colour == (expected["channels"] == 3)
    assert scan.inverted == (expected["photometric"] == "MONOCHROME1")
    spacing = [*(expected["spacing"] or []), None, None, None][:3]
    assert scan.spacing_mm[:2] == pytest.approx(tuple(spacing[:2]), abs=1e-4)
    assert (scan.spacing_mm[2] is None) == (spacing[2] is None)
    assert (scan.affine is None) == (expected["origin"] is None)
    if scan.affine is not None:
        axes = np.reshape(expected["direction"], (3, 3)) * [step or 1 for step in spacing]
        np.testing.assert_allclose(scan.affine[:3], np.c_[axes, expected["origin"]], atol=2e-3)
    largest = max(abs(expected["min"]), abs(expected["max"]), 5)  # The file keeps four decimals.
    tolerance = 5 if is_lossy else 1e-5 * largest
    assert (scan.array.min(), scan.array.max()) == pytest.approx(
        (expected["min"], expected["max"]), abs=tolerance
    )
    assert scan.array.mean(dtype=float) == pytest.approx(expected["mean"], abs=0.6 if is_lossy else tolerance)
    for probe in expected["probes"]:
        np.testing.assert_allclose(scan.array[tuple(probe["index"][::-1])], probe["value"], atol=tolerance)
        if "lps" in probe:
            np.testing.assert_allclose((scan.affine @ [*probe["index"], 1])[:3], probe["lps"], atol=0.05)


def test_every_image_is_right_or_refused_with_its_cause(cases, subtests, capfd):
    root, expected = cases
    for name, case in expected.items():
        if "image" in case:
            with subtests.test(name):
                check_image(root / case["image_dir"], case["image"], case.get("lossy_or_ybr"))
    assert capfd.readouterr().err == ""


def test_every_series_of_a_dicomdir_is_listed_and_right(cases):
    root, expected = cases
    case = expected["dicomdir"]
    index = root / case["image_dir"] / "DICOMDIR"
    assert {series.uid for series in list_dicom(index).series} == {
        one["series_uid"] for one in case["series"]
    }
    for one in case["series"]:
        check_image(index, one["image"], series=one["series_uid"])


def check_segment(region, expected, scan):
    assert region.name == expected["name"]
    if not expected["voxels"]:
        assert "empty" in region.reason
        return
    assert region.voxel_count == expected["voxels"]
    centroid_xyz = (np.argwhere(region.crop).mean(axis=0) + region.offset_zyx)[::-1]
    if scan.affine is None:
        np.testing.assert_allclose(centroid_xyz[:2], expected["centroid_xy_pixels"], atol=0.01)
        return
    np.testing.assert_allclose((scan.affine @ [*centroid_xyz, 1])[:3], expected["centroid_lps"], atol=0.05)
    assert measure(region, Quantity.VOLUME).value == pytest.approx(expected["volume_ml"], abs=1e-3, rel=1e-5)
    if "mean_image_value" in expected:
        assert measure(region, Quantity.MEAN).value == pytest.approx(expected["mean_image_value"], abs=0.01)


def blank_scan_on_grid_of(path):
    volume = read_volume(path, format_of(path))
    return lv.Scan.from_array(volume.array[..., 0], volume.affine)


def test_every_region_file_is_right_or_refused_with_its_cause(cases, subtests):
    root, expected = cases
    for case in expected.values():
        for file, segments in case.get("regions", {}).items():
            with subtests.test(file):
                path = root / file
                scan = (
                    lv.read_scan(root / case["image_dir"])
                    if "image_dir" in case
                    else blank_scan_on_grid_of(path)
                )
                if isinstance(segments, str):
                    with pytest.raises(lv.InputError, match="3 planes, and 1 of them lie outside the series"):
                        lv.read_regions(path, scan)
                    continue
                for region, segment in zip(read_segments(path, scan), segments, strict=True):
                    check_segment(region, segment, scan)


def test_contours_with_stale_slice_references_give_the_published_mask(shared_data):
    folder = shared_data / "sarcoma_dicom" / "CT"
    (region,) = lv.read_regions(folder / "mask" / "RS.dcm", lv.read_scan(folder))
    (published,) = lv.read_regions(shared_data / "sarcoma_ct" / "labelsTr" / "STS_002.nii.gz", region.scan)
    assert (region.mask[::4] == published.mask[::4]).all()  # The published mask keeps every fourth slice.
