"""The public cases in the shared data, against their independently confirmed expected.json."""

import json

import numpy as np
import pytest

import locvqa_core as lv
from locvqa_core.io.dicom.listing import list_dicom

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
