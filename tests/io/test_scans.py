import os

import nibabel
import numpy as np
import pytest
import SimpleITK
from PIL import Image

from locvqa_core import InputError, read_scan
from tests.imaging.grids import grid
from tests.io.files import truncate, write_itk, write_nifti, write_nrrd

VOXELS = np.random.default_rng(0).integers(-1000, 1000, (4, 20, 30), np.int16)
SHEARED = grid([[0, 0.7, 0], [-0.5, 0, 0.4], [0, 0, 2]], (10, -20, 30))
GREY = np.random.default_rng(0).integers(0, 255, (20, 30), np.uint8)
VOLUME_NAMES = ["a.nii", "a.nii.gz", "a.nrrd", "packed.nrrd", "a.mha", "packed.mha"]


def write(path):
    if ".nii" in path.name:
        return write_nifti(path, VOXELS, SHEARED)
    if path.suffix in (".nrrd", ".mha"):
        return write_itk(path, VOXELS, SHEARED, compress=path.stem == "packed")
    Image.fromarray(GREY).save(path)
    return path


@pytest.mark.parametrize("name", VOLUME_NAMES)
@pytest.mark.parametrize("spell", [str, str.upper, "größe {}".format])
def test_voxels_and_sheared_geometry_are_kept(tmp_path, name, spell):
    scan = read_scan(write(tmp_path / name).rename(tmp_path / spell(name)))
    assert (scan.array == VOXELS).all()
    np.testing.assert_allclose(scan.affine, SHEARED, atol=1e-5)
    assert (scan.unit, scan.is_picture) == (None, False)


@pytest.mark.parametrize("name", [*VOLUME_NAMES, "a.png", "a.jpg", "a.tif"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.6, 0.95])
def test_a_truncated_file_is_refused_quietly(tmp_path, name, kept, capfd):
    path = write(tmp_path / name)
    with pytest.raises(InputError, match="truncated"):
        read_scan(truncate(path, int(kept * path.stat().st_size)))
    assert capfd.readouterr().err == ""


def test_a_missing_file_and_an_unknown_format_are_told_apart(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_scan(tmp_path / "a.nii")
    (tmp_path / "a.zip").write_bytes(b"PK" * 100)
    with pytest.raises(InputError, match="Unpack"):
        read_scan(tmp_path / "a.zip")


def test_nifti_scale_fields_and_metres_are_applied(tmp_path):
    image = nibabel.Nifti1Image(VOXELS.T, np.diag([0.001, 0.002, 0.003, 1]))
    image.header.set_slope_inter(0.5, -7)
    image.header.set_xyzt_units("meter")
    nibabel.save(image, tmp_path / "a.nii.gz")
    scan = read_scan(tmp_path / "a.nii.gz")
    assert (scan.array == VOXELS * 0.5 - 7).all()
    assert scan.spacing_mm == pytest.approx((1, 2, 3))


@pytest.mark.parametrize(("zooms", "spacing"), [((1, 1, 1), (None, None, None)), ((1, 2, 3), (1, 2, 3))])
def test_nifti_with_no_form_code_has_no_orientation(tmp_path, zooms, spacing):
    image = nibabel.Nifti1Image(VOXELS.T, None)
    image.header.set_zooms(zooms)
    nibabel.save(image, tmp_path / "a.nii")
    scan = read_scan(tmp_path / "a.nii")
    assert (scan.affine, scan.spacing_mm) == (None, spacing)


@pytest.mark.parametrize(("fields", "spacing"), [([], (None, None, None)), (["spacings: 1 2 3"], (1, 2, 3))])
def test_nrrd_with_no_space_has_no_orientation(tmp_path, fields, spacing):
    scan = read_scan(write_nrrd(tmp_path / "a.nrrd", VOXELS, *fields))
    assert (scan.affine, scan.spacing_mm) == (None, spacing)


@pytest.mark.parametrize(
    ("space", "signs"), [("right-anterior-superior", (-1, -1, 1)), ("LAS", (1, -1, 1)), ("LPS", (1, 1, 1))]
)
def test_an_nrrds_space_and_unit_become_lps_millimetres(tmp_path, space, signs):
    fields = [
        "space directions: (1,0,0) (0,2,0) (0,0,3)",
        "space origin: (4,5,6)",
        'space units: "cm" "cm" "cm"',
    ]
    scan = read_scan(write_nrrd(tmp_path / "a.nrrd", VOXELS, f"space: {space}", *fields))
    np.testing.assert_allclose(scan.affine, grid(signs) @ grid((10, 20, 30), (40, 50, 60)))


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha"])
def test_a_2d_file_has_no_orientation_and_no_default_spacing(tmp_path, name):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(GREY), tmp_path / name)
    scan = read_scan(tmp_path / name)
    assert (scan.affine, scan.spacing_mm) == (None, (None, None, None))
    assert (scan.array[0] == GREY).all()


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha"])
def test_4d_is_read_only_with_a_single_time_point(tmp_path, name):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(VOXELS[None], isVector=False), tmp_path / name)
    assert (read_scan(tmp_path / name).array == VOXELS).all()
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(np.stack([VOXELS] * 3), isVector=False), tmp_path / name)
    with pytest.raises(InputError, match="3 time points"):
        read_scan(tmp_path / name)


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha"])
def test_a_colour_volume_is_a_picture(tmp_path, name):
    colours = np.stack([VOXELS, VOXELS + 1, VOXELS + 2], axis=-1).astype(np.uint8)
    if name == "a.nii":
        write_nifti(tmp_path / name, colours.view([(band, "u1") for band in "RGB"])[..., 0], grid())
    else:
        write_itk(tmp_path / name, colours, grid())
    scan = read_scan(tmp_path / name)
    assert scan.is_picture and (scan.array == colours).all()


@pytest.mark.parametrize(("name", "writer"), [("a.nii", write_nifti), ("a.nrrd", write_itk)])
def test_nan_voxels_are_refused(tmp_path, name, writer):
    with pytest.raises(InputError, match="NaN"):
        read_scan(writer(tmp_path / name, np.where(VOXELS > 990, np.nan, VOXELS), SHEARED))


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P"])
def test_a_grey_picture_is_grey_however_it_was_saved(tmp_path, mode):
    Image.fromarray(GREY).convert(mode).save(tmp_path / "a.png", dpi=(300, 300))
    scan = read_scan(tmp_path / "a.png")
    assert np.array_equal(scan.array, GREY[None])
    assert (scan.is_picture, scan.affine, scan.spacing_mm) == (True, None, (None, None, None))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bit_pictures_keep_their_depth(tmp_path, name):
    Image.fromarray(GREY * np.uint16(250)).save(tmp_path / name)
    assert (read_scan(tmp_path / name).array[0] == GREY * np.uint16(250)).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_exif_orientation_is_applied(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GREY).save(tmp_path / name, exif=exif)
    assert np.array_equal(read_scan(tmp_path / name).array[0], np.rot90(GREY, -1))


def test_transparent_pixels_are_black(tmp_path):
    Image.fromarray(np.array([[[9, 8, 7, 255], [9, 8, 7, 0]]], np.uint8)).save(tmp_path / "a.png")
    assert read_scan(tmp_path / "a.png").array.tolist() == [[[[9, 8, 7], [0, 0, 0]]]]


def test_every_page_of_a_tiff_is_a_slice(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.tif", save_all=True, append_images=[Image.fromarray(GREY // 2)])
    assert np.array_equal(read_scan(tmp_path / "a.tif").array, [GREY, GREY // 2])


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.uint32])
def test_a_tiff_keeps_the_sign_of_its_values(tmp_path, dtype):
    ends = np.array([[np.iinfo(dtype).min, 1, np.iinfo(dtype).max]] * 2, dtype)
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(ends), tmp_path / "a.tif")
    assert read_scan(tmp_path / "a.tif").array[0].tolist() == ends.tolist()


def test_a_sixteen_bit_tiff_in_which_zero_is_white_is_shown_so(tmp_path):
    Image.fromarray(np.array([[0, 65535]], np.uint16)).save(tmp_path / "a.tif", tiffinfo={262: 0})
    assert read_scan(tmp_path / "a.tif").array.tolist() == [[[65535, 0]]]


@pytest.mark.parametrize("name", ["a.nii.gz", "a.hdr"])
@pytest.mark.parametrize("dtype", [">i2", "<i4", ">f8"])
def test_nifti_voxels_are_those_that_nibabel_reads(tmp_path, name, dtype, monkeypatch):
    monkeypatch.setattr("locvqa_core.io.nifti._BLOCK_BYTES", 1000)
    header = nibabel.Nifti1Header(endianness=dtype[0])
    image = nibabel.Nifti1Image(VOXELS.T * 0.37, np.eye(4), header, dtype=dtype)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"moves the voxels"))
    nibabel.save(image, tmp_path / name)
    expected = nibabel.load(tmp_path / name).get_fdata().T
    np.testing.assert_allclose(read_scan(tmp_path / name).array, expected, atol=1e-4)


def test_a_metaimage_header_needs_no_spaces_and_may_have_empty_lines(tmp_path):
    path = write(tmp_path / "a.mha")
    path.write_bytes(path.read_bytes().replace(b"TransformMatrix = ", b"\nTransformMatrix="))
    np.testing.assert_allclose(read_scan(path).affine, SHEARED, atol=1e-5)


def test_a_name_that_is_not_unicode_does_not_end_the_process(tmp_path):
    try:
        path = write(tmp_path / "a.nrrd").rename(tmp_path / os.fsdecode(b"gr\xf6\xdfe.nrrd"))
    except (OSError, UnicodeError):
        pytest.skip("this file system has only Unicode names")
    with pytest.raises(InputError, match="Rename"):
        read_scan(path)


def test_a_name_that_is_too_long_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="Check the path"):
        read_scan(tmp_path / f"{'a' * 300}.nii")
