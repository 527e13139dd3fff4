"""Segmentations as highdicom writes them."""

import highdicom as hd
import numpy as np
import pytest
from pydicom import uid
from pydicom.sr.codedict import codes

from locvqa_core import InputError, read_regions, read_scan
from locvqa_core.reports.dicom_sources import new_series, source_headers
from tests.io.dicom.builders import ct_series, save, save_all, segmentation

LABELS = np.zeros((5, 20, 24), np.uint8)
LABELS[0, 2:5, 3:9], LABELS[4, 7, 7], LABELS[1:3, 10:, 20:] = 1, 1, 2


@pytest.mark.parametrize("in_order", [[0, 1, 2, 3, 4], [3, 0, 4, 2, 1]])
@pytest.mark.parametrize(
    ("kind", "syntax"),
    [
        ("BINARY", uid.ImplicitVRLittleEndian),
        ("FRACTIONAL", uid.RLELossless),
        ("LABELMAP", uid.ExplicitVRLittleEndian),
        ("LABELMAP", uid.JPEGLSLossless),
    ],
)
def test_each_segment_comes_back_on_its_voxels(tmp_path, kind, syntax, in_order):
    scan = read_scan(save_all(ct_series((0, 2, 4, 6, 8)), tmp_path / "ct"))
    headers = list(source_headers(scan.source).values())
    described = [
        hd.seg.SegmentDescription(n, str(n), codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL") for n in (1, 2)
    ]
    seg = hd.seg.Segmentation(
        [headers[z] for z in in_order],
        LABELS[in_order],
        kind,
        described,
        transfer_syntax_uid=syntax,
        **new_series(1, "test"),
    )
    regions = read_regions(save(seg, tmp_path / "seg"), scan)
    assert np.array_equal(sum(int(region.name) * region.mask for region in regions), LABELS)


def test_pixels_of_a_segment_that_is_not_listed_are_not_dropped(tmp_path):
    scan = read_scan(save_all(ct_series(), tmp_path / "ct"))
    seg = segmentation(np.ones((2, 20, 24)), [(0, 0, 2), (0, 0, 4)], segments=[1, 7])
    with pytest.raises(InputError, match="segment 7"):
        read_regions(save(seg, tmp_path / "seg"), scan)
