import numpy as np
import pytest

from locvqa_core import InputError, Scan, read_regions, read_scan
from locvqa_core.io.regions import read_segments
from tests.imaging.grids import centroid_lps, grid
from tests.io.dicom.builders import (
    SERIES_UID,
    ct_series,
    ct_slice,
    image,
    item,
    save,
    save_all,
    segmentation,
    square,
    structure_set,
)
from tests.io.files import truncate

BLOB = np.zeros((20, 24), np.uint8)
BLOB[2:5, 10:14] = 1


@pytest.fixture
def scan(tmp_path):
    """Slices at z = 0, 2 ... 18, with the files in the opposite order."""
    return read_scan(save_all(ct_series(range(18, -1, -2)), tmp_path / "ct"))


@pytest.fixture
def read(tmp_path):
    return lambda dataset, scan: read_regions(save(dataset, tmp_path / "regions.dcm"), scan)


def by_slice(region):
    return {z: int(count) for z, count in enumerate(region.mask.sum(axis=(1, 2))) if count}


def test_seg_frames_go_by_position_and_omitted_frames_shift_nothing(scan, read):
    positions = [(0, 0, 16), (0, 0, 4), (0, 0, 4)]
    first, second = read(segmentation([BLOB] * 3, positions, [1, 1, 2], names=("a", "b"), step=2), scan)
    assert (first.name, by_slice(first), second.name, by_slice(second)) == ("a", {2: 12, 8: 12}, "b", {2: 12})
    assert (first.mask[2] == BLOB).all()


def test_a_seg_stored_back_to_front_is_not_mirrored(scan, read):
    (region,) = read(segmentation([BLOB], [(0, 19, 4)], orientation=[1, 0, 0, 0, -1, 0]), scan)
    assert centroid_lps(region) == pytest.approx([11.5, 16, 4])


def test_a_scan_stored_back_to_front_does_not_mirror_its_regions(tmp_path, read):
    slices = [ct_slice((0, 19, z), ImageOrientationPatient=[1, 0, 0, 0, -1, 0]) for z in (0, 2, 4)]
    scan = read_scan(save_all(slices, tmp_path / "ct"))
    assert centroid_lps(read(segmentation([BLOB], [(0, 0, 4)]), scan)[0]) == pytest.approx([11.5, 3, 4])
    assert centroid_lps(read(structure_set({"a": [square(2, 4, 4)]}), scan)[0]) == pytest.approx([3, 3, 4])


def test_seg_frames_need_not_be_whole_bytes(scan, read):
    frames = np.random.default_rng(0).random((9, 5, 7)) < 0.5
    (region,) = read(segmentation(frames, [(0, 0, 2 * z) for z in range(9)]), scan)
    assert (region.mask[:9, :5, :7] == frames).all()


def test_a_seg_on_a_tilted_ct_follows_the_shear(tmp_path, read):
    tilted = [1, 0, 0, 0, 0.8, -0.6]
    scan = read_scan(save_all(ct_series(ImageOrientationPatient=tilted), tmp_path / "ct"))
    (region,) = read(segmentation([BLOB] * 3, [(0, 0, 2), (0, 0, 4), (0, 0, 6)], orientation=tilted), scan)
    assert (region.mask == [BLOB * 0, BLOB, BLOB, BLOB]).all()


def test_a_fractional_seg_is_cut_at_half_its_maximum(scan, read):
    tags = {"MaximumFractionalValue": 100}
    (region,) = read(
        segmentation([BLOB * 49, BLOB * 50], [(0, 0, 0), (0, 0, 2)], kind="FRACTIONAL", tags=tags), scan
    )
    assert by_slice(region) == {1: 12}


def test_a_label_map_seg_has_no_background_region(scan, read):
    seg = segmentation(
        [BLOB, BLOB * 2], [(0, 0, 0), (0, 0, 8)], kind="LABELMAP", names=("background", "a", "b")
    )
    assert [(region.name, by_slice(region)) for region in read(seg, scan)] == [("a", {0: 12}), ("b", {4: 12})]


def test_a_seg_from_a_coarser_series_keeps_its_volume(scan, read):
    seg = segmentation(np.ones((2, 3, 4)), [(4.5, 4.5, 4), (4.5, 4.5, 10)], spacing=(2, 2), step=6)
    assert by_slice(read(seg, scan)[0]) == dict.fromkeys(range(1, 7), 48)


def test_thin_seg_frames_far_apart_on_this_series_are_not_thickened(scan, read):
    tags = {"ReferencedSeriesSequence": [item(SeriesInstanceUID=SERIES_UID)]}
    seg = segmentation([BLOB] * 2, [(0, 0, 4), (0, 0, 10)], step=6, tags=tags)
    seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SliceThickness = 2
    assert by_slice(read(seg, scan)[0]) == {2: 12, 5: 12}


def test_a_contour_saved_twice_does_not_erase_its_slice(scan, read):
    (region,) = read(structure_set({"a": [square(1, 2, 2), square(1, 2, 4), square(1, 2, 4)]}), scan)
    assert by_slice(region) == {1: 4, 2: 4}


def test_a_seg_on_a_radiograph_goes_by_the_image_that_it_references(tmp_path, read):
    radiograph = image(BLOB, Modality="CR", FrameOfReferenceUID=None)
    seg = segmentation([BLOB], [(0, 0, 0)])
    frame = seg.PerFrameFunctionalGroupsSequence[0]
    del frame.PlanePositionSequence
    frame.DerivationImageSequence = [
        item(SourceImageSequence=[item(ReferencedSOPInstanceUID=radiograph.SOPInstanceUID)])
    ]
    assert (read(seg, read_scan(save(radiograph, tmp_path / "cr")))[0].mask[0] == BLOB).all()


def test_contours_land_on_their_slices_with_exact_holes(scan, read):
    ring, spot = read(
        structure_set({"ring": [square(2, 11, 4), square(5, 7, 4)], "spot": [square(1, 2, 16.04)]}), scan
    )
    assert (by_slice(ring), by_slice(spot)) == ({2: 100 - 9}, {8: 4})


@pytest.mark.parametrize(
    ("heights", "series_uid", "slices"),
    [
        ([2, 8, 14], None, range(9)),  # from a series with thicker slices
        ([2, 8, 14], SERIES_UID, [1, 4, 7]),  # on this series, skipping slices
        ([2.3, 8.3, 14.3], SERIES_UID, [1, 4, 7]),  # the same, a little off their centres
        ([3.5, 6.5, 9.5], None, [1, 2, 3, 4, 5]),  # between this series' slices
        (np.arange(3.2, 8.5, 0.5), None, [2, 3, 4]),  # from thinner slices
    ],
)
def test_contours_are_as_thick_as_the_slices_they_were_drawn_on(scan, read, heights, series_uid, slices):
    (region,) = read(structure_set({"a": [square(1, 2, z) for z in heights]}, series_uid=series_uid), scan)
    assert by_slice(region) == dict.fromkeys(slices, 4)


def test_each_unusable_roi_is_named_and_the_rest_are_kept(scan, tmp_path):
    rois = {
        "none": [],
        "point": [[(1, 1, 2)]],
        "long": [square(1, 2, 18), square(1, 2, 20)],
        "ok": [square(1, 2, 2)],
    }
    none, point, long, ok = read_segments(save(structure_set(rois), tmp_path / "rs"), scan)
    assert "'none' is empty" in none.reason
    assert "'point' has only points" in point.reason
    assert "'long' is drawn on 2 planes, and 1 of them lie outside" in long.reason
    assert ok.voxel_count == 4


def test_one_matching_link_is_enough_and_none_is_refused(scan, read):
    rois = {"a": [square(1, 2, 2)]}
    assert read(structure_set(rois, frame_uid="1.99", series_uid=SERIES_UID), scan)[0].voxel_count == 4
    assert read(structure_set(rois, series_uid="1.98"), scan)[0].voxel_count == 4
    for dataset in (
        structure_set(rois, "1.99", "1.98"),
        segmentation([BLOB], [(0, 0, 2)], tags={"FrameOfReferenceUID": "1.99"}),
    ):
        with pytest.raises(InputError, match="belongs to another scan"):
            read(dataset, scan)


def test_a_converted_scan_takes_only_contours_that_lie_on_its_slices(read):
    converted = Scan.from_array(np.zeros((5, 9, 9)), grid((1, 1, 2)))
    assert by_slice(read(structure_set({"a": [square(1, 2, 4)]}), converted)[0]) == {2: 4}
    with pytest.raises(InputError, match="Pass the DICOM series"):
        read(structure_set({"a": [square(1, 2, 4.7)]}), converted)


@pytest.mark.parametrize("is_undefined_length", [True, False])
def test_a_structure_set_cut_within_its_contours_is_refused(scan, tmp_path, is_undefined_length):
    dataset = structure_set({"a": [square(1, 2, z) for z in (2, 4, 6)], "b": [square(1, 2, 8)]})
    dataset["ROIContourSequence"].is_undefined_length = is_undefined_length
    path = save(dataset, tmp_path / "rs")
    for size in range(path.stat().st_size - 9, path.read_bytes().index(b"\x06\x30\x20\x00"), -5):
        with pytest.raises(InputError, match="truncated"):
            read_segments(truncate(path, size), scan)


def test_images_and_regions_are_not_mistaken_for_each_other(scan, tmp_path):
    with pytest.raises(InputError, match="neither a SEG nor an RTSTRUCT"):
        read_regions(tmp_path / "ct" / "IM0", scan)
    with pytest.raises(InputError, match="holds regions"):
        read_scan(save(segmentation([BLOB], [(0, 0, 2)]), tmp_path / "seg"))
