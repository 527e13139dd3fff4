import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from pydicom import dcmread
from pydicom.data import get_testdata_file

from locvqa_core import read_scan
from locvqa_core.io.dicom import decoder
from locvqa_core.io.failures import reading
from tests.io.dicom.builders import ct_series, save_all


@pytest.mark.parametrize("name", [None, "emri_small.dcm", "emri_small_jpeg_2k_lossless.dcm"])
def test_slices_decode_on_several_threads_at_once(tmp_path, monkeypatch, name):
    monkeypatch.setattr(decoder, "KEPT_BYTES", 20_000)
    path = save_all(ct_series(range(10)), tmp_path)
    if name:
        dataset = dcmread(get_testdata_file(name))
        dataset.Modality = "XA"  # Its frames have no positions, which MR would need.
        dataset.save_as(path := tmp_path / "frames")
    expected, scan = read_scan(path).array, read_scan(path)
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(scan.slice, [*range(10)] * 5))
    assert np.array_equal(found, np.tile(expected, (5, 1, 1)))
    assert not any(each.flags.writeable for each in found)


def test_a_compressed_slice_is_decoded_once(monkeypatch):
    scan = read_scan(get_testdata_file("MR_small_jp2klossless.dcm"))
    first = scan.slice(0)
    monkeypatch.setattr(decoder, "decode_slice", None)
    assert scan.slice(0) is first


def test_reading_silences_its_own_thread_alone():
    with warnings.catch_warnings(record=True, action="always") as shown, ThreadPoolExecutor(1) as other:
        first, second = reading(Path(), ""), reading(Path(), "")
        first.__enter__()
        other.submit(warnings.warn, "beside a reader").result()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        other.submit(warnings.warn, "a patient's name").result()
        other.submit(second.__exit__, None, None, None).result()
        warnings.warn("afterwards", stacklevel=1)
    assert [str(warning.message) for warning in shown] == ["beside a reader", "afterwards"]
