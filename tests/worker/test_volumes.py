import numpy as np
import pytest

from locvqa_core.worker.volumes import Description, scan_of

AT_ORIGIN, ELSEWHERE = (0, 0, 0), (-90, 40, 7)


@pytest.mark.parametrize(
    ("slices", "dtype", "pixel_mm", "origin", "known", "has_geometry", "is_picture"),
    [
        pytest.param(9, "i2", 0.8, ELSEWHERE, {}, True, False, id="an ordinary volume"),
        pytest.param(9, "i2", 1, ELSEWHERE, {}, True, False, id="resampled to 1 mm"),
        pytest.param(9, "i2", 1, AT_ORIGIN, {"file": "gone.nii.gz"}, True, False, id="a file that says 1 mm"),
        pytest.param(1, "i2", 1, AT_ORIGIN, {"modality": "MR"}, True, False, id="MR is always calibrated"),
        pytest.param(9, "i2", 1, AT_ORIGIN, {}, False, False, id="made from a bare array"),
        pytest.param(1, "u2", 1, ELSEWHERE, {}, False, False, id="a cropped 16-bit picture"),
        pytest.param(9, "u2", 1, ELSEWHERE, {"modality": "XA"}, False, False, id="DICOM without its file"),
        pytest.param(1, "u2", 0.1, AT_ORIGIN, {"modality": "DX"}, False, False, id="a radiograph, likewise"),
        pytest.param(1, "u1", 0.35, AT_ORIGIN, {"file": "gone.nrrd"}, False, True, id="a JPEG, saved again"),
        pytest.param(9, "u1", 0.5, ELSEWHERE, {"file": "gone.PNG"}, False, True, id="a stack of pictures"),
    ],
)
def test_only_real_geometry_is_passed_on(slices, dtype, pixel_mm, origin, known, has_geometry, is_picture):
    affine = np.diag([pixel_mm, pixel_mm, 1.0, 1.0])
    affine[:3, 3] = origin
    scan = scan_of(np.zeros((slices, 4, 4), dtype), Description(affine.tolist(), affine.tolist(), **known))
    assert (scan.affine is not None, scan.is_picture) == (has_geometry, is_picture)
    assert scan.spacing_mm[:2] == ((pixel_mm, pixel_mm) if has_geometry else (None, None))
