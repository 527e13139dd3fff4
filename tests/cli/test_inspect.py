import re

import numpy as np
import pytest

from locvqa_core import InputError, read_scan
from locvqa_core.cli.inspect import inspect
from tests.imaging.grids import grid
from tests.io.dicom.builders import SERIES_UID, ct_series, save, save_all, square, structure_set
from tests.io.files import truncate, write_nifti


@pytest.fixture
def printed(capsys):
    def run(path):
        inspect(path)
        return capsys.readouterr().out

    return run


def test_every_listed_value_opens_its_stack(tmp_path, printed):
    output = printed(save_all(ct_series([0, 2, 4, 9, 10]) + ct_series(SeriesInstanceUID="1.7"), tmp_path))
    assert [read_scan(tmp_path, one).shape_zyx[0] for one in re.findall(r"--series (\S+)", output)] == [
        3,
        2,
        4,
    ]
    assert "uneven slice spacing" in output
    assert "24 x 20 x 4, 1 x 1 x 2 mm, axial, HU" in output
    assert "Secret" not in output


def test_a_region_file_shows_its_series_and_its_segments_as_plain_text(tmp_path, printed):
    save(structure_set({"[red]liver\a": [square(1, 2, 2)]}), save_all(ct_series(), tmp_path) / "rs.dcm")
    assert f"RTSTRUCT rs.dcm\n  fits --series {SERIES_UID}\n  segment: [red]liver?\n" in printed(tmp_path)


def test_a_damaged_slice_is_named(tmp_path, printed):
    truncate(save_all(ct_series(), tmp_path) / "IM2", -9)
    assert "because of IM2: The file is truncated" in printed(tmp_path)


def test_a_label_map_shows_its_labels_and_a_scan_none(tmp_path, printed):
    labels = np.array([[[0, 2]], [[5, 0]]], np.int16)
    assert (
        printed(write_nifti(tmp_path / "a.nii", labels - 9, grid()))
        == "Image, 2 x 1 x 2, 1 x 1 x 1 mm, axial\n"
    )
    assert "segment: label 2\n  segment: label 5" in printed(write_nifti(tmp_path / "a.nii", labels, grid()))
    assert printed(tmp_path) == "Image or mask a.nii\n"


def test_an_empty_or_missing_folder_is_an_error(tmp_path):
    for path, cause in [(tmp_path, "holds no images"), (tmp_path / "gone", "no such file")]:
        with pytest.raises(InputError, match=cause):
            inspect(path)
