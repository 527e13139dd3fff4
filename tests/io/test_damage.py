"""A damaged file gives an InputError or the sound file's content, and nothing else."""

import gzip
import json
import re
import shutil
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image
from pydicom.data import get_testdata_file

from locvqa_core import InputError, read_regions, read_scan
from tests.fuzzing import misprints, mutations, truncations
from tests.io.dicom.builders import ct_series, save, save_all, segmentation, square, structure_set
from tests.io.files import write_nrrd
from tests.io.test_markups import ROI, SCAN, curve
from tests.io.test_scans import GREY, VOLUME_NAMES, VOXELS, write

REAL_DICOM = [
    *(f"MR_small{kind}.dcm" for kind in ("", "_RLE", "_jp2klossless", "_jpeg_ls_lossless", "_implicit")),
    *("image_dfl.dcm", "SC_rgb_jpeg_gdcm.dcm", "SC_rgb_rle_2frame.dcm", "SC_rgb_jpeg_dcmtk.dcm"),
]


def voxels(path):
    array = read_scan(path).array
    return array.shape, array.tobytes()


def assert_never_misread(path, damaged_copies, read=voxels):
    expected = read(path)
    for content in damaged_copies:
        path.write_bytes(content)
        with suppress(InputError):
            assert read(path) == expected


@pytest.mark.parametrize("name", [*VOLUME_NAMES, "a.png", "a.jpg", "a.tif", "a.bmp", *REAL_DICOM])
def test_a_truncated_scan(tmp_path, name):
    path = tmp_path / name
    if name in REAL_DICOM:
        shutil.copyfile(get_testdata_file(name), path)
    else:
        write(path)
    assert_never_misread(path, truncations(path.read_bytes(), 24))


@pytest.mark.parametrize("compression", ["raw", "tiff_deflate"])
def test_a_truncated_tiff_never_passes_for_a_shorter_one(tmp_path, compression):
    path, pages = tmp_path / "a.tif", [Image.fromarray(GREY[:4, :4] + number) for number in range(2)]
    pages[0].save(path, save_all=True, append_images=pages[1:], compression=compression)
    content = path.read_bytes()
    assert_never_misread(path, (content[:size] for size in range(0, len(content), 2)))


@pytest.mark.parametrize("name", ["a.nii.gz", "packed.nrrd", "packed.mha", "a.png"])
def test_a_changed_byte_where_there_is_a_checksum(tmp_path, name, monkeypatch):
    monkeypatch.setattr("tests.io.test_scans.VOXELS", VOXELS // 400)  # Noise would be stored uncompressed.
    path = write(tmp_path / name)
    assert_never_misread(path, misprints(path.read_bytes(), 60, start=400))


def test_an_nrrd_of_several_gzip_members_is_sound(tmp_path):
    path = write_nrrd(tmp_path / "a.nrrd", GREY[None])
    header = path.read_bytes()[: -GREY.size].replace(b"raw", b"gzip")
    path.write_bytes(header + gzip.compress(GREY[:9].tobytes()) + gzip.compress(GREY[9:].tobytes()))
    assert np.array_equal(read_scan(path).array[0], GREY)


@pytest.mark.parametrize("has_lengths", [True, False])
@pytest.mark.parametrize("kind", ["SEG", "RTSTRUCT"])
def test_a_truncated_region_file(tmp_path, kind, has_lengths):
    scan, places = read_scan(save_all(ct_series(), tmp_path / "ct")), [(0, 0, 2), (0, 0, 4)]
    dataset = segmentation(np.ones((2, 20, 24)), places)
    if kind == "RTSTRUCT":
        dataset = structure_set({name: [square(2, 5, z) for *_, z in places] for name in "ab"})
    for element in dataset.iterall():
        element.is_undefined_length = element.VR == "SQ" and not has_lengths
    path = save(dataset, tmp_path / "regions")
    assert_never_misread(
        path,
        truncations(path.read_bytes(), 45),
        lambda path: [(region.name, region.mask.tobytes()) for region in read_regions(path, scan)],
    )


def test_odd_markups_are_read_or_refused_with_a_cause_of_their_own(tmp_path):
    path, extras = tmp_path / "a.mrk.json", {"name": "a", "coordinateUnits": ["mm", "UCUM", "millimeter"]}
    for markup in (
        ROI | {"orientation": np.eye(3).ravel().tolist()},
        curve([(0, 0, 2), (5, 5, 2), (0, 5, 2)]),
    ):
        for document in mutations({"markups": [markup | extras]}, 150):
            path.write_text(json.dumps(document))
            try:
                assert all(region.name.encode() and region.voxel_count for region in read_regions(path, SCAN))
            except InputError as error:
                assert "damaged" not in str(error)


def test_a_metaimage_that_understates_its_compressed_size(tmp_path):
    path = write(tmp_path / "packed.mha")
    path.write_bytes(re.sub(rb"(CompressedDataSize = \d+)\d", rb"\1", path.read_bytes()) + b"\n")
    with pytest.raises(InputError, match="damaged"):
        read_scan(path)
