import io

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate, get_frame

from locvqa_core import InputError, read_scan
from tests.io.dicom.builders import ct_slice, image, item, save, save_all

BLANK = np.zeros((20, 24), np.uint16)


def bundled(name):
    return read_scan(get_testdata_file(name))


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        *(
            (f"MR_small_{kind}.dcm", "MR_small.dcm")
            for kind in ("RLE", "jp2klossless", "jpeg_ls_lossless", "bigendian")
        ),
        ("693_J2KR.dcm", "693_UNCR.dcm"),
        ("SC_rgb_jpeg_gdcm.dcm", "SC_rgb.dcm"),
        ("SC_rgb_16bit.dcm", "SC_rgb.dcm"),
        ("OBXXXX1A_expb.dcm", "OBXXXX1A.dcm"),
        ("color-pl.dcm", "color-px.dcm"),
    ],
)
def test_every_encoding_gives_the_plain_files_pixels(name, plain, capfd):
    assert np.array_equal(bundled(name).array, bundled(plain).array)
    assert capfd.readouterr().err == ""


def test_twelve_bit_jpeg_is_close_to_its_lossless_source():
    assert np.abs(bundled("JPGExtended.dcm").array - bundled("JPEG-LL.dcm").array.astype(float)).mean() < 5


@pytest.mark.parametrize(
    "name", ["JPEG-LL.dcm", "JPGExtended.dcm", "MR_small_jp2klossless.dcm", "MR_small_jpeg_ls_lossless.dcm"]
)
@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[: len(b) // 2],
        lambda b: b[: len(b) // 2] + bytes(len(b) // 2),
        lambda b: b[:2] + b"\1" + b[3:],
    ],
    ids=["cut", "zeroed", "header"],
)
def test_a_damaged_compressed_frame_is_refused_quietly(tmp_path, name, damage, capfd):
    dataset = dcmread(get_testdata_file(name))
    dataset.PixelData = encapsulate([damage(get_frame(dataset.PixelData, 0, number_of_frames=1))])
    with pytest.raises(InputError, match="damaged"):
        read_scan(save(dataset, tmp_path / "a")).slice(0)
    assert capfd.readouterr().err == ""


def test_video_compression_is_refused_by_name(tmp_path):
    dataset = image(BLANK)
    dataset.file_meta.TransferSyntaxUID, dataset.PixelData = uid.MPEG2MPML, encapsulate([b"00"])
    with pytest.raises(InputError, match="MPEG2"):
        read_scan(save(dataset, tmp_path / "a")).slice(0)


def test_each_slice_has_its_own_slope(tmp_path):
    slices = [
        ct_slice((0, 0, z), 3, RescaleSlope=slope, RescaleIntercept=-1)
        for z, slope in enumerate([1, 0.5, 20000])
    ]
    assert read_scan(save_all(slices, tmp_path)).array[:, 0, 0].tolist() == [2, 0.5, 59999]


def test_sixteen_bit_monochrome1_neither_wraps_nor_is_inverted(tmp_path):
    ramp = np.linspace(0, 48000, 100).astype(np.uint16).reshape(10, 10)
    scan = read_scan(save(image(ramp, photometric="MONOCHROME1", Modality="CR"), tmp_path / "a"))
    assert scan.inverted and (scan.array[0] == ramp).all()


def test_a_colour_cine_keeps_its_frames_apart_from_its_rows(tmp_path):
    frames = np.zeros((3, 16, 32, 3), np.uint8)
    for number in range(3):
        frames[number, ..., number] = 200
    dataset = image(frames, uid.UltrasoundMultiFrameImageStorage, "RGB", Modality="US")
    streams = [io.BytesIO() for _ in frames]
    for frame, stream in zip(frames, streams, strict=True):
        Image.fromarray(frame).save(stream, "JPEG", subsampling="4:2:2")
    dataset.PixelData = encapsulate([stream.getvalue() for stream in streams])
    dataset.PhotometricInterpretation, dataset.file_meta.TransferSyntaxUID = (
        "YBR_FULL_422",
        uid.JPEGBaseline8Bit,
    )
    scan = read_scan(save(dataset, tmp_path / "a"))
    np.testing.assert_allclose(scan.array.astype(int), frames, atol=3)
    assert (scan.affine, scan.spacing_mm[2], scan.is_picture) == (None, None, True)


@pytest.mark.parametrize(
    ("tags", "unit", "is_picture"),
    [
        ({"RescaleIntercept": -1024}, "HU", False),
        ({"RescaleIntercept": 0, "RescaleType": "MGML"}, "mg/mL", False),
        ({"RescaleIntercept": 0, "RescaleType": "US"}, None, False),
        ({"Modality": "PT", "Units": "BQML"}, "Bq/mL", False),
        ({"Modality": "MR", "RescaleIntercept": 0}, None, False),
        ({"sop_class": uid.SecondaryCaptureImageStorage, "RescaleIntercept": 0}, None, True),
        ({"sop_class": uid.SecondaryCaptureImageStorage, "RescaleIntercept": -1024}, "HU", False),
    ],
)
def test_values_mean_what_the_file_says(tmp_path, tags, unit, is_picture):
    scan = read_scan(save(image(BLANK, **tags), tmp_path / "a"))
    assert (scan.unit, scan.is_picture) == (unit, is_picture)


def ultrasound(*parts):
    common = {"RegionSpatialFormat": 1, "PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}
    regions = [
        item(RegionLocationMaxX1=right, PhysicalDeltaX=cm, PhysicalDeltaY=cm, **common) for right, cm in parts
    ]
    return {"SequenceOfUltrasoundRegions": regions}


@pytest.mark.parametrize(
    ("tags", "spacing"),
    [
        ({"PixelSpacing": [0, 0]}, (None, None)),
        ({"ImagerPixelSpacing": [0.1, 0.2]}, (0.2, 0.1)),
        (ultrasound((23, 0.03)), (0.3, 0.3)),
        (ultrasound((90, 0.03)), (None, None)),
        (ultrasound((10, 0.03), (23, 0.05)), (None, None)),
    ],
)
def test_pixel_size_comes_only_from_a_sound_calibration(tmp_path, tags, spacing):
    assert read_scan(save(image(BLANK, **tags), tmp_path / "a")).spacing_mm[:2] == spacing


def test_high_throughput_jpeg_2000_goes_to_the_jpeg_2000_decoder(tmp_path):
    dataset = dcmread(get_testdata_file("MR_small_jp2klossless.dcm"))
    dataset.file_meta.TransferSyntaxUID = uid.HTJ2KLossless
    assert np.array_equal(read_scan(save(dataset, tmp_path / "a")).array, bundled("MR_small.dcm").array)


def test_an_image_whose_width_is_misstated_is_refused_and_padding_is_not(tmp_path):
    dataset = image(BLANK)
    dataset.Columns -= 1
    with pytest.raises(InputError, match="more pixel data"):
        read_scan(save(dataset, tmp_path / "a")).slice(0)
    assert np.array_equal(bundled("MR_small_padded.dcm").array, bundled("MR_small.dcm").array)


def test_a_compressed_frame_with_rows_and_columns_swapped_is_refused(tmp_path):
    dataset = dcmread(get_testdata_file("JPEG2000.dcm"))
    dataset.Rows, dataset.Columns = dataset.Columns, dataset.Rows
    with pytest.raises(InputError, match="damaged"):
        read_scan(save(dataset, tmp_path / "a")).slice(0)


def test_a_jp2_box_of_no_length_does_not_hang(tmp_path):
    dataset = dcmread(get_testdata_file("GDCMJ2K_TextGBR.dcm"))
    dataset.PixelData = dataset.PixelData.replace(b"\0\0\0\x1cftyp", b"\0\0\0\0ftyp")
    assert np.array_equal(
        read_scan(save(dataset, tmp_path / "a")).array, bundled("GDCMJ2K_TextGBR.dcm").array
    )


def test_a_long_palette_of_eight_bit_colours_does_not_wrap(tmp_path):
    dataset = image(np.array([[3, 259, 999]], np.uint16), photometric="PALETTE COLOR")
    for colour in ("Red", "Green", "Blue"):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [512, 0, 8])
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", bytes(at // 2 for at in range(512)))
    assert read_scan(save(dataset, tmp_path / "a")).array[0, 0, :, 0].tolist() == [1, 129, 255]


def with_segmented_palette(words, depth=16):
    dataset = image(np.array([[0, 2, 5]], np.uint8), photometric="PALETTE COLOR")
    table = np.array(words, f"<u{depth // 8}").tobytes()
    for colour in ("Red", "Green", "Blue"):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [6, 0, depth])
        dataset.add_new(f"Segmented{colour}PaletteColorLookupTableData", "OW", table)
    return dataset


@pytest.mark.parametrize(
    ("words", "depth"),
    [([0, 1, 2560, 1, 2, 7680, 2, 2, 0, 0], 16), ([0, 1, 10, 1, 2, 30, 2, 2, 0, 0, 0, 0], 8)],
)
def test_a_palette_of_listed_graded_and_copied_colours_is_read(tmp_path, words, depth):
    scan = read_scan(save(with_segmented_palette(words, depth), tmp_path / "a"))
    assert scan.array[0, 0, :, 0].tolist() == [10, 30, 30]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([0, 1, 9] + [1, 65535, 9] * 3, "more than 131,072 colours"),
        ([0, 1, 9, 1, 65535, 9] + [2, 1, 3, 0] * 2, "more than 131,072 colours"),
        ([0, 1, 9, 2, 2, 0, 0], "copies a copy"),
    ],
)
def test_a_palette_that_expands_without_end_is_refused(tmp_path, words, cause):
    with pytest.raises(InputError, match=cause):
        np.asarray(read_scan(save(with_segmented_palette(words), tmp_path / "a")).array)


def test_unsigned_values_with_a_large_negative_intercept_do_not_wrap(tmp_path):
    dataset = ct_slice((0, 0, 0), pixels=np.array([[1, 64000]], np.uint16), RescaleIntercept=-32000)
    assert read_scan(save(dataset, tmp_path / "a")).array.tolist() == [[[-31999, 32000]]]
