import json

import numpy as np
import pytest
from PIL import Image

from locvqa_core import InputError, Scan, read_regions
from locvqa_core.io.regions import read_segments
from tests.imaging.grids import grid, stored_as
from tests.io.files import write_itk, write_nifti, write_nrrd

AFFINE = grid((1, 2, 3), (5, 6, 7))
LABELS = np.zeros((4, 5, 6), np.uint8)
LABELS[0, 1:3, 1], LABELS[2:, 4, 3:] = 1, 6
SCAN = Scan.from_array(LABELS, AFFINE)
SPACE = ["space: left-posterior-superior", "space origin: (5,6,7)"]

RADIUS = np.hypot(*(np.indices((60, 80)) - np.reshape([25, 30], (2, 1, 1))))
DISC = RADIUS < 15
PICTURE = Scan.from_array(np.zeros((1, 60, 80)), is_picture=True)


def names(path, scan=SCAN):
    return [region.name for region in read_regions(path, scan)]


@pytest.mark.parametrize(
    ("name", "write"), [("a.nii.gz", write_nifti), ("a.nrrd", write_itk), ("a.mha", write_itk)]
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32])
def test_a_flipped_mask_is_placed_by_position_not_index(tmp_path, name, write, dtype):
    stored = stored_as(LABELS.astype(dtype), AFFINE, ([1, 2, 0], [True, True, False]))
    first, second = read_regions(write(tmp_path / name, *stored), SCAN)
    assert (first.name, second.name) == ("label 1", "label 6")
    assert (first.mask + 6 * second.mask == LABELS).all()


def test_huge_label_values_are_kept(tmp_path):
    path = write_nifti(tmp_path / "a.nii", LABELS * np.int32(10**8), AFFINE)
    assert [(r.name, r.voxel_count) for r in read_regions(path, SCAN)] == [
        ("label 100000000", 2),
        ("label 600000000", 6),
    ]


def test_a_binary_mask_is_named_after_its_file(tmp_path):
    assert names(write_nifti(tmp_path / "left.kidney.nii.gz", np.sign(LABELS), AFFINE)) == ["left.kidney"]


@pytest.mark.parametrize(
    "labels", [{"0": "background", "1": "spleen", "6": "liver"}, {"both": [1, 6], "spleen": 1, "liver": [6]}]
)
def test_a_data_set_names_its_own_labels_only(tmp_path, labels):
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": labels}), encoding="utf-8-sig")
    assert names(write_nifti(tmp_path / "labelsTr" / "a.nii", LABELS, AFFINE)) == ["spleen", "liver"]
    assert names(write_nifti(tmp_path / "my masks" / "a.nii", LABELS, AFFINE)) == ["label 1", "label 6"]


@pytest.mark.parametrize(
    ("array", "affine", "cause"),
    [
        (LABELS * 0, AFFINE, "empty"),
        (LABELS, grid(origin=(500, 0, 0)), "does not overlap"),
        (LABELS / 7, AFFINE, "not whole numbers"),
        (LABELS - 1000.0, AFFINE, "not a scan"),
        (np.where(LABELS, np.nan, 0), AFFINE, "NaN"),
        (np.stack([LABELS, LABELS]), AFFINE, "4D"),
        (np.arange(3000, dtype=np.int16).reshape(10, 10, 30), AFFINE, "limit is 2,000"),
    ],
)
def test_what_is_no_mask_of_the_scan_is_refused(tmp_path, array, affine, cause):
    with pytest.raises(InputError, match=cause):
        read_regions(write_nifti(tmp_path / "a.nii", array, affine), SCAN)


def test_a_3d_mask_with_no_geometry_is_not_laid_over_by_index(tmp_path):
    with pytest.raises(InputError, match="no patient geometry"):
        read_regions(write_nrrd(tmp_path / "a.nrrd", LABELS), SCAN)


def test_a_label_off_the_scan_is_reported_and_the_others_are_kept(tmp_path):
    path, scan = write_nifti(tmp_path / "a.nii", LABELS, AFFINE), Scan.from_array(LABELS[:2], AFFINE)
    assert "'label 6' does not overlap" in read_segments(path, scan)[1].reason
    with pytest.warns(UserWarning, match="label 6"):
        assert names(path, scan) == ["label 1"]


@pytest.mark.parametrize("has_layer_fields", [True, False])
def test_slicer_layers_overlap_and_an_empty_segment_keeps_its_name(tmp_path, has_layer_fields):
    fields = [*SPACE, "space directions: none (1,0,0) (0,2,0) (0,0,3)", "kinds: list domain domain domain"]
    for number, name in enumerate(["Läsion", "both", "unused"]):
        fields += [f"Segment{number}_Name:={name}"]
        fields += [f"Segment{number}_Layer:={number}", f"Segment{number}_LabelValue:=1"] * has_layer_fields
    layers = np.stack([LABELS == 6, LABELS > 0, LABELS < 0], axis=-1)
    lesion, both, unused = read_segments(write_nrrd(tmp_path / "a.seg.nrrd", layers, *fields), SCAN)
    assert (lesion.name, lesion.voxel_count, both.voxel_count) == ("Läsion", 6, 8)
    assert "'unused' is empty" in unused.reason


def painted(colour, background):
    return Image.fromarray(np.where(DISC[..., None], colour, background).astype(np.uint8))


def reordered_palette():
    picture = Image.fromarray((~DISC).astype(np.uint8))
    picture.putpalette([255, 255, 255, 0, 0, 0])
    return picture


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("lesion.png", Image.fromarray(DISC)),
        ("lesion.png", Image.fromarray(DISC.astype(np.uint8))),
        ("lesion.png", painted([255, 0, 0], [0, 0, 0])),
        ("lesion.png", painted([0, 0, 0, 255], [255, 255, 255, 0])),
        ("lesion.png", painted([0, 255, 0, 90], [0, 0, 0, 0])),
        ("lesion.png", reordered_palette()),
        ("lesion.png", Image.fromarray(np.interp(RADIUS, [14, 15.99], [255, 0]).round().astype(np.uint8))),
        ("lesion.jpg", painted([255, 255, 255], [0, 0, 0])),
    ],
    ids=["1-bit", "ones", "red", "black on clear", "translucent", "palette", "soft edge", "JPEG"],
)
def test_a_picture_mask_is_the_same_however_it_was_saved(tmp_path, name, picture):
    picture.save(tmp_path / name)
    (region,) = read_regions(tmp_path / name, PICTURE)
    assert region.name == "lesion"
    assert (region.mask[0] == DISC).all()


def test_small_labels_side_by_side_are_not_taken_for_a_soft_edge(tmp_path):
    levels = np.zeros((60, 80), np.uint8)
    levels[:6, :6] = np.kron([[60, 120], [180, 240]], np.ones((3, 3)))
    Image.fromarray(levels).save(tmp_path / "a.png")
    assert len(names(tmp_path / "a.png", PICTURE)) == 4


def test_grey_levels_and_colours_are_separate_labels(tmp_path):
    levels = np.digitize(RADIUS, [20, 15, 10, 5]).astype(np.uint8)
    Image.fromarray(levels * 60).save(tmp_path / "a.png")
    assert names(tmp_path / "a.png", PICTURE) == ["label 60", "label 120", "label 180", "label 240"]
    Image.fromarray(np.array([[0, 0, 0], [255, 0, 0], [0, 0, 255]], np.uint8)[levels // 2]).save(
        tmp_path / "a.png"
    )
    assert names(tmp_path / "a.png", PICTURE) == ["colour #0000ff", "colour #ff0000"]


@pytest.mark.parametrize(
    ("name", "pixels", "cause"),
    [
        ("a.png", DISC[1:], "80 x 59 x 1 and the image 80 x 60"),
        ("a.png", RADIUS * 4, "shades"),
        ("a.jpg", RADIUS * 4, "PNG"),
    ],
)
def test_a_picture_that_is_no_mask_of_the_image_is_refused(tmp_path, name, pixels, cause):
    Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read_regions(tmp_path / name, PICTURE)
