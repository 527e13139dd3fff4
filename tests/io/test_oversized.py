"""Small files that claim or unpack to a huge image are refused before it is allocated."""

import gzip
import struct
import tracemalloc
import zlib

import nibabel
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate, get_frame

from locvqa_core import InputError, Scan, read_regions, read_scan
from locvqa_core.io import folders, segments
from locvqa_core.io.dicom import files
from tests.imaging.grids import grid
from tests.io.dicom.builders import ct_series, image, save, save_all, segmentation, structure_set
from tests.io.files import write_nifti

PIXELS = np.zeros((8, 8), np.uint8)
VOLUMES = ["a.nii", "a.nii.gz", "a.nrrd", "a.mha"]


def claim(path, columns, rows, slices=1):
    """A file of a few pixels whose header claims this size."""
    if ".nii" in path.name:
        header = nibabel.Nifti2Header()
        header.set_data_shape((columns, rows, slices))
        header["vox_offset"] = 544
        content = header.binaryblock + bytes(100)
        content = gzip.compress(content) if path.suffix == ".gz" else content
    elif path.suffix == ".nrrd":
        fields = f"NRRD0004\ntype: float\ndimension: 3\nsizes: {columns} {rows} {slices}\n"
        content = f"{fields}endian: little\nencoding: gzip\n\n".encode() + gzip.compress(bytes(100))
    elif path.suffix == ".mha":
        fields = f"ObjectType = Image\nNDims = 3\nDimSize = {columns} {rows} {slices}\n"
        content = f"{fields}ElementType = MET_FLOAT\nElementDataFile = LOCAL\n".encode() + bytes(100)
    elif path.suffix == ".dcm":
        dataset = image(PIXELS, Modality="XA")
        dataset.update({"Rows": min(rows, 65535), "Columns": min(columns, 65535), "NumberOfFrames": slices})
        return save(dataset, path)
    else:
        content = _picture(path, columns, rows)
    path.write_bytes(content)
    return path


def _picture(path, columns, rows):
    Image.fromarray(PIXELS).save(path)
    content = bytearray(path.read_bytes())
    if path.suffix == ".png":
        struct.pack_into(">2L", content, 16, columns, rows)
        struct.pack_into(">L", content, 29, zlib.crc32(content[12:29]))
    elif path.suffix == ".jpg":
        struct.pack_into(">2H", content, content.find(b"\xff\xc0") + 5, min(rows, 65500), min(columns, 65500))
    elif path.suffix == ".bmp":
        struct.pack_into("<2L", content, 18, columns, rows)
    else:
        struct.pack_into("<L", content, 18, columns)
        struct.pack_into("<L", content, 30, rows)
    return content


def assert_refused_cheaply(read, cause):
    with pytest.raises(InputError, match=cause):
        read()  # Imports allocate too.
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            read()
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", [*VOLUMES, "a.dcm", "a.png", "a.jpg", "a.bmp", "a.tif"])
@pytest.mark.parametrize("side", [100_000, 12_000])
def test_a_header_that_claims_a_huge_slice(tmp_path, name, side):
    path = claim(tmp_path / name, side, side)
    assert_refused_cheaply(lambda: read_scan(path), "too large")


@pytest.mark.parametrize("name", [*VOLUMES, "a.dcm"])
def test_a_header_that_claims_a_billion_tiny_slices(tmp_path, name):
    path = claim(tmp_path / name, 1, 1, 10**9)
    assert_refused_cheaply(lambda: read_scan(path), "too large")


@pytest.mark.parametrize("name", [*VOLUMES, "a.dcm"])
def test_a_header_within_the_limits_whose_voxels_are_not_there(tmp_path, name):
    path = claim(tmp_path / name, 10_000, 10_000, 20)
    assert_refused_cheaply(lambda: read_scan(path).array, "truncated")


def test_time_points_count_towards_the_limit(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((512, 512, 512, 512))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    assert_refused_cheaply(lambda: read_scan(tmp_path / "a.nii"), "too large")


def test_a_tiff_of_too_many_voxels_is_refused_before_any_page_is_decoded(tmp_path, monkeypatch):
    page = Image.fromarray(PIXELS)
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page] * 3)
    monkeypatch.setattr("locvqa_core.imaging.scan.MAX_VOXELS", 3 * PIXELS.size)
    monkeypatch.setattr("PIL.TiffImagePlugin.TiffImageFile.load", None)
    with pytest.raises(InputError, match="too large"):
        read_scan(tmp_path / "a.tif")


def test_a_deflated_dicom_file_that_unpacks_hugely(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_INFLATED_BYTES", 2**20)
    dataset = image(np.zeros((5000, 5000), np.uint8))
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    path = save(dataset, tmp_path / "a.dcm")
    assert_refused_cheaply(lambda: read_scan(path), "too large")
    monkeypatch.setattr(files, "MAX_INFLATED_BYTES", 5000**2 + 999)
    assert read_scan(path).slice(0).shape == (5000, 5000)


@pytest.mark.parametrize(
    ("name", "marker", "offset", "layout"),
    [
        ("MR_small_jpeg_ls_lossless.dcm", b"\xff\xf7", 5, ">2H"),
        ("MR_small_jp2klossless.dcm", b"\xff\x51", 6, ">2L"),
        ("SC_rgb_jpeg_dcmtk.dcm", b"\xff\xc0", 5, ">2H"),
    ],
)
def test_a_compressed_frame_that_claims_more_than_its_file(tmp_path, name, marker, offset, layout):
    dataset = dcmread(get_testdata_file(name))
    frame = bytearray(get_frame(dataset.PixelData, 0, number_of_frames=1))
    struct.pack_into(layout, frame, frame.find(marker) + offset, 13_000, 13_000)
    dataset.PixelData = encapsulate([bytes(frame)])
    path = save(dataset, tmp_path / "a.dcm")
    assert_refused_cheaply(lambda: read_scan(path).array, "damaged")


def test_an_rle_frame_too_short_for_its_image(tmp_path):
    dataset = dcmread(get_testdata_file("MR_small_RLE.dcm"))
    dataset.Rows = dataset.Columns = 11_000
    path = save(dataset, tmp_path / "a.dcm")
    assert_refused_cheaply(lambda: read_scan(path).array, "damaged")


def test_region_files_that_claim_a_huge_grid(tmp_path):
    scan = read_scan(save_all(ct_series(), tmp_path / "ct"))
    seg = segmentation(np.ones((1, 20, 24)), [(0, 0, 2)])
    seg.Rows = seg.Columns = 65535
    wide = structure_set({"a": [[(0, 0, 2), (1e5, 0, 2), (0, 1e5, 2)]]})
    zigzag = structure_set({"a": [[(x / 1000, 10_000 * (x % 2), 2) for x in range(600)]]})
    for dataset, cause in [(seg, "too large"), (wide, "too large"), (zigzag, "Simplify")]:
        save(dataset, tmp_path / "regions")
        assert_refused_cheaply(lambda: read_regions(tmp_path / "regions", scan), cause)


def test_a_scan_passed_as_a_mask_does_not_become_hundreds_of_whole_masks(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 255, (10, 100, 100), np.uint8)
    monkeypatch.setattr(segments, "MAX_BOXED_VOXELS", 200 * noise.size)
    path = write_nifti(tmp_path / "a.nii", noise, grid())
    assert_refused_cheaply(lambda: read_regions(path, Scan.from_array(noise, grid())), "not a scan")


def test_a_folder_of_too_many_files_is_refused_before_any_is_opened(tmp_path, monkeypatch):
    save_all(ct_series(), tmp_path)
    monkeypatch.setattr(folders, "MAX_FILES", 3)
    monkeypatch.setattr("locvqa_core.io.dicom.listing.read_header", None)
    with pytest.raises(InputError, match="over 3 files"):
        read_scan(tmp_path)


def test_a_mask_of_floats_costs_a_byte_a_voxel(tmp_path):
    mask = np.zeros((64, 256, 256))
    mask[60, 5:9, 5:9] = 1
    path, scan = write_nifti(tmp_path / "a.nii", mask, grid()), Scan.from_array(mask, grid())
    read_regions(path, scan)
    tracemalloc.start()
    try:
        assert read_regions(path, scan)[0].voxel_count == 16
        assert tracemalloc.get_traced_memory()[1] < 2 * mask.size
    finally:
        tracemalloc.stop()
