import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from locvqa_core import InputError, read_scan
from locvqa_core.io.dicom.listing import list_dicom
from locvqa_core.io.dicom.spacing import even_runs
from tests.imaging.grids import grid
from tests.io.dicom.builders import (
    SERIES_UID,
    ct_series,
    ct_slice,
    functional_groups,
    image,
    item,
    save,
    save_all,
)


def values(folder, series=None):
    return read_scan(folder, series).array[:, 0, 0].tolist()


def stack_values(folder):
    return [values(folder, stack.id) for stack in list_dicom(folder).series[0].stacks]


@given(st.permutations([0, 2, 4, 6]))
def test_slices_ascend_by_position_whatever_their_order_or_spacing_tag(tmp_path_factory, heights):
    folder = save_all(ct_series(heights, SpacingBetweenSlices=-5), tmp_path_factory.mktemp("ct"))
    assert values(folder) == [0, 20, 40, 60]
    assert (read_scan(folder).affine == grid((1, 1, 2))).all()


def test_a_tilted_ct_keeps_its_shear_and_the_order_of_its_spacings(tmp_path):
    tilted = ct_series(ImageOrientationPatient=[1, 0, 0, 0, 0.8, -0.6], PixelSpacing=[2, 3])
    scan = read_scan(save_all(tilted, tmp_path))
    np.testing.assert_allclose(scan.affine, grid([[3, 0, 0], [0, 1.6, 0], [0, -1.2, 2]]))
    assert scan.spacing_mm == pytest.approx((3, 2, 1.6))


def test_a_lone_slice_has_a_unit_normal_and_no_slice_spacing(tmp_path):
    scan = read_scan(save(ct_slice((1, 2, 3), SliceThickness=5), tmp_path / "a"))
    assert scan.spacing_mm == (1, 1, None)
    assert (scan.affine == grid(origin=(1, 2, 3))).all()


def test_positions_rounded_to_a_tenth_are_still_even(tmp_path):
    scan = read_scan(save_all(ct_series((np.arange(17) * 0.625).round(1)), tmp_path))
    assert scan.spacing_mm[2] == pytest.approx(0.625)


def test_a_missing_slice_is_refused_and_the_even_runs_are_offered(tmp_path):
    with pytest.raises(InputError, match=r"uneven slice spacing \(steps of 2 to 4 mm"):
        read_scan(save_all(ct_series([0, 2, 6, 8, 10]), tmp_path))
    assert stack_values(tmp_path) == [[0, 20], [60, 80, 100]]


@given(st.lists(st.sampled_from([1, 1.05, 1.1, 2, 5]), max_size=30))
def test_runs_hold_every_slice_once_and_are_even(steps):
    heights = np.cumsum([0, *steps])
    runs = even_runs(np.outer(heights, [0, 0, 1]))
    assert [index for run in runs for index in run] == list(range(len(heights)))
    for run in runs:
        np.testing.assert_allclose(
            heights[run], np.linspace(*heights[[run[0], run[-1]]], len(run)), atol=0.11
        )


@pytest.mark.parametrize(
    ("tag", "cause"),
    [
        ("EchoTime", "2 echo times"),
        ("TemporalPositionIdentifier", "2 time points"),
        ("ImagesInAcquisition", "repeats"),
    ],
)
def test_volumes_at_the_same_positions_are_offered_separately(tmp_path, tag, cause):
    slices = [
        ct_slice(
            (0, 0, z),
            100 * turn + z,
            InstanceNumber=2 * z + turn,
            AcquisitionNumber=2 * z + turn,
            **{tag: turn},
        )
        for z in range(3)
        for turn in (1, 2)
    ]
    with pytest.raises(InputError, match=cause):
        read_scan(save_all(slices, tmp_path))
    assert stack_values(tmp_path) == [[100, 101, 102], [200, 201, 202]]


def test_a_gap_in_one_time_point_is_not_filled_from_the_next(tmp_path):
    numbers = [100, 101, 200, 201, 202]
    save_all([ct_slice((0, 0, n % 100), n, InstanceNumber=n) for n in numbers], tmp_path)
    assert stack_values(tmp_path) == [[100, 101], [200, 201, 202]]


def test_a_localizer_is_set_aside_and_said_to_be(tmp_path):
    scout = ct_slice((0, 0, 8), 7, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    assert values(save_all([scout, *ct_series()], tmp_path)) == [0, 20, 40, 60]
    assert "localizer" in read_scan(tmp_path).notes[0]
    assert values(tmp_path, f"{SERIES_UID}:2") == [7]


def test_different_orientations_are_refused(tmp_path):
    with pytest.raises(InputError, match="different orientations"):
        read_scan(
            save_all(
                [*ct_series(), ct_slice((0, 0, 0), ImageOrientationPatient=[0, 1, 0, 0, 0, -1])], tmp_path
            )
        )


@pytest.mark.parametrize(
    "change",
    [
        lambda copy: None,
        lambda copy: copy.update({"SOPInstanceUID": "1.9"}),
        lambda copy: copy.compress(uid.RLELossless, generate_instance_uid=False),
    ],
)
def test_a_copy_of_a_slice_counts_once(tmp_path, change):
    slices = ct_series()
    save_all(slices, tmp_path)
    change(slices[1])
    save(slices[1], tmp_path / "again" / "copy.dcm")
    assert values(tmp_path) == [0, 20, 40, 60]


def test_different_images_with_one_uid_are_not_copies(tmp_path):
    save_all([ct_slice((0, 0, z), value, SOPInstanceUID="1.9") for value in (1, 2) for z in (0, 1)], tmp_path)
    assert stack_values(tmp_path) == [[1, 1], [2, 2]]


def test_enhanced_frames_take_position_and_rescale_from_their_own_groups(tmp_path):
    scales = [
        {"PixelValueTransformationSequence": [item(RescaleSlope=n, RescaleIntercept=0)]} for n in (3, 1, 2)
    ]
    groups = functional_groups([(0, 0, 9), (0, 0, 3), (0, 0, 6)], scales)
    scan = read_scan(
        save(image(np.ones((3, 4, 5), np.int16), uid.EnhancedCTImageStorage, **groups), tmp_path / "a")
    )
    assert scan.array[:, 0, 0].tolist() == [1, 2, 3]
    assert [source.frame_number for source in scan.source.slices] == [2, 3, 1]
    assert (scan.affine == grid((1, 1, 3), (0, 0, 3))).all()


@pytest.mark.parametrize(
    ("tags", "count", "cause"),
    [({}, 3, "geometry is unknown"), ({"ImageType": ["M", "MOSAIC"]}, 1, "mosaic")],
)
def test_no_geometry_is_invented_for_packed_slices(tmp_path, tags, count, cause):
    with pytest.raises(InputError, match=cause):
        read_scan(save(ct_slice((0, 0, 0), pixels=np.ones((count, 4, 5), np.int16), **tags), tmp_path / "a"))


def test_spect_steps_along_the_normal_by_its_signed_spacing(tmp_path):
    detector = item(ImagePositionPatient=[0, 0, 8], ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    tags = {"Modality": "NM", "ImageType": ["ORIGINAL", "PRIMARY", "RECON TOMO"], "PixelSpacing": [4, 4]}
    pixels = np.arange(3, dtype=np.uint16).repeat(4).reshape(3, 2, 2)
    save(
        image(pixels, SpacingBetweenSlices=-4, DetectorInformationSequence=[detector], **tags), tmp_path / "a"
    )
    assert values(tmp_path) == [2, 1, 0]
    assert (read_scan(tmp_path).affine == grid((4, 4, 4))).all()


def test_one_of_several_series_is_chosen_by_uid_or_number(tmp_path):
    save_all(ct_series(SeriesNumber=2) + ct_series([1, 3], SeriesInstanceUID="1.7", SeriesNumber=5), tmp_path)
    assert values(tmp_path, "1.7") == values(tmp_path, "5") == values(tmp_path, "5:1") == [10, 30]
    for wanted, cause in [(None, "2 series.*--series"), ("9", "no series '9'"), ("5:2", "no stack '2'")]:
        with pytest.raises(InputError, match=cause):
            read_scan(tmp_path, wanted)
