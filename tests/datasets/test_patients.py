import pytest

from locvqa_core.datasets.patients import patients_of


@pytest.mark.parametrize(
    ("pattern", "scans"),
    [
        ("sub-{}x_ses-{}_T2w", "12"),
        ("patient00{}_frame{}", ["01", "12"]),
        ("MR_{}_slice{}", "123"),
        ("knee{}_{}", ["left", "right"]),
        ("BraTS2021_0000{}_{}", ["064", "065"]),
        ("case_{}_t{}", "12"),
    ],
)
def test_a_patients_scans_are_told_by_their_names(pattern, scans):
    patients = patients_of([pattern.format(number, scan) for number in range(6) for scan in scans])
    assert len(set(patients)) == 6
    assert all(len(set(patients[at : at + len(scans)])) == 1 for at in range(0, len(patients), len(scans)))


@pytest.mark.parametrize("pattern", ["ABD_00{}", "BraTS2021_{}", "Dataset001_T2_{}", "step2_{}", "{}"])
def test_a_shared_prefix_makes_no_patient(pattern):
    names = [pattern.format(number) for number in range(8)]
    assert patients_of(names) == names
