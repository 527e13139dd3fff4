import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import Dataset, dcmread, uid

from locvqa_core import InputError, read_scan
from locvqa_core.io.dicom.listing import list_dicom
from tests.io.dicom.builders import ct_series, ct_slice, instance, save, save_all, square, structure_set
from tests.io.files import truncate


def test_stray_files_are_listed_and_do_not_spoil_the_series(tmp_path):
    save_all(ct_series(), tmp_path)
    save(instance(uid.XRayRadiationDoseSRStorage, SeriesInstanceUID="1.8"), tmp_path / "dose")
    save(structure_set({"liver": [square(1, 3, 0)]}), tmp_path / "rs")
    for name, content in {"README.TXT": b"hello", "lockfile": b"", "._IM1": b"\0\5"}.items():
        (tmp_path / name).write_bytes(content)
    listing = list_dicom(tmp_path)
    assert [document.sop_class_name for document in listing.documents] == ["X-Ray Radiation Dose SR"]
    assert [file.segment_names for file in listing.region_files] == [("liver",)]
    assert [path.name for path in listing.other_files] == ["README.TXT", "lockfile"]
    assert read_scan(tmp_path).shape_zyx == (4, 20, 24)


@pytest.mark.parametrize("is_implicit", [True, False])
def test_files_with_no_preamble_are_read(tmp_path, is_implicit):
    for number, dataset in enumerate(ct_series()):
        Dataset(dict(dataset.items())).save_as(tmp_path / str(number), implicit_vr=is_implicit)
    assert read_scan(tmp_path).array[:, 0, 0].tolist() == [0, 20, 40, 60]


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless, uid.DeflatedExplicitVRLittleEndian]
)
def test_a_last_slice_cut_anywhere_is_never_dropped(tmp_path, syntax):
    slices = ct_series([0, 2])
    if syntax.is_compressed:
        slices[-1].compress(syntax)
    slices[-1].file_meta.TransferSyntaxUID = syntax
    last = save_all(slices, tmp_path) / "IM1"
    for size in range(last.stat().st_size - 3, -1, -3):
        truncate(last, size)
        with pytest.raises(InputError, match="IM1: A slice of the series cannot be read"):
            read_scan(tmp_path)


@pytest.mark.parametrize("length", [1, 2, 32, 255])
def test_a_last_slice_whose_series_uid_has_a_wrong_length_is_never_dropped(tmp_path, length):
    last, tag = save_all(ct_series([0, 2]), tmp_path) / "IM1", b"\x20\0\x0e\0UI"
    last.write_bytes(last.read_bytes().replace(tag + b"\x08", tag + bytes([length])))
    with pytest.raises(InputError, match="IM1: A slice of the series cannot be read"):
        read_scan(tmp_path)


@pytest.mark.filterwarnings("ignore")
def test_values_that_pydicom_dislikes_stay_out_of_the_callers_log(tmp_path, caplog):
    path = save(ct_slice((0, 0, 0), SeriesInstanceUID="Secret^Name"), tmp_path / "IM0")
    caplog.set_level("WARNING", "pydicom")  # a batch run raises it
    caplog.clear()
    assert read_scan(path).array.shape[0] == 1 and "Secret" not in caplog.text
    assert dcmread(path).SeriesInstanceUID in caplog.text  # the caller's own use of pydicom still logs


def test_a_truncated_slice_spoils_its_own_series_only(tmp_path):
    save_all(ct_series() + ct_series(SeriesInstanceUID="1.7"), tmp_path)
    truncate(tmp_path / "IM0", -10)
    assert read_scan(tmp_path, "1.7").shape_zyx[0] == 4


def test_a_truncated_copy_of_an_intact_slice_is_harmless(tmp_path):
    slices = ct_series()
    truncate(save(slices[0], save_all(slices, tmp_path) / "copy"), -10)
    assert read_scan(tmp_path).shape_zyx[0] == 4


@settings(max_examples=150)
@given(st.integers(132, 800), st.binary(min_size=1, max_size=4))
def test_a_garbled_header_gives_a_scan_or_an_input_error(tmp_path_factory, at, noise):
    # The pixels differ, or a slice garbled onto the other's position would be a true copy of it.
    slices = [ct_slice((0, 0, z), z, SOPInstanceUID=f"1.9.{z}{z}{z}") for z in (1, 2)]
    folder = save_all(slices, tmp_path_factory.mktemp("ct"))
    content = (folder / "IM1").read_bytes()
    (folder / "IM1").write_bytes(content[:at] + noise + content[at + len(noise) :])
    try:
        scan = read_scan(folder)
        assert scan.array.shape[0] == 2
    except InputError as error:
        assert "Secret" not in str(error)


def test_link_loops_end_and_linked_folders_are_followed(tmp_path):
    save_all(ct_series(), tmp_path / "elsewhere")
    save_all(ct_series(SeriesInstanceUID="1.7"), tmp_path / "unrelated")
    root = tmp_path / "root"
    root.mkdir()
    try:
        for name, target in {
            "loop": root,
            "up": tmp_path,
            "ct": tmp_path / "elsewhere",
            "self": root / "self",
        }.items():
            (root / name).symlink_to(target, target_is_directory=True)
    except OSError:
        pytest.skip("needs symbolic links")
    assert read_scan(root).shape_zyx[0] == 4


def test_skipped_folders_are_not_listed(tmp_path):
    save_all(ct_series(), tmp_path / "out")
    assert list_dicom(tmp_path, skip=lambda path: path.name == "out").series == ()


def test_records_pickle_without_the_patients_name(tmp_path):
    listing = list_dicom(save_all(ct_series(), tmp_path))
    assert pickle.loads(pickle.dumps(listing)) == listing
    assert b"Secret" not in pickle.dumps(listing)


def test_a_slice_is_read_only_when_asked_for(tmp_path):
    scan = read_scan(save_all(ct_series(), tmp_path))
    (tmp_path / "IM0").unlink()
    save(ct_series()[3], tmp_path / "IM1")
    assert scan.slice(2)[0, 0] == 40
    for z, cause in enumerate(["does not exist", "has changed"]):
        with pytest.raises(InputError, match=cause) as caught:
            scan.slice(z)
        assert tmp_path.name not in pickle.loads(pickle.dumps(caught.value)).cause


def test_a_link_loop_among_the_slices_costs_the_series_nothing(tmp_path):
    save_all(ct_series(), tmp_path)
    try:
        (tmp_path / "here").symlink_to(tmp_path / "there")
        (tmp_path / "there").symlink_to(tmp_path / "here")
    except OSError:
        pytest.skip("needs symbolic links")
    assert read_scan(tmp_path).shape_zyx[0] == 4
