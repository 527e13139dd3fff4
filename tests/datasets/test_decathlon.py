import json
import shutil

import nibabel
import numpy as np
import pytest

from locvqa_core import InputError
from locvqa_core.datasets.formats import read_dataset
from tests.datasets.phantoms import SECRET, phantom, write_phantoms


@pytest.fixture
def folder(tmp_path):
    return write_phantoms(tmp_path / "data")


def edit(folder, change):
    description = json.loads((folder / "dataset.json").read_bytes())
    change(description)
    (folder / "dataset.json").write_text(json.dumps(description), encoding="utf-8-sig")


def first(folder, kind):
    return folder / f"{kind}sTr" / f"{SECRET}0.nii.gz"


def test_labels_become_plain_concepts(folder):
    dataset = read_dataset(folder)
    assert (dataset.concepts, len(dataset.training), len(dataset.test)) == (("left kidney", "cyst"), 5, 2)


@pytest.mark.parametrize("seed", range(4))
def test_a_patients_scans_stay_on_one_side_of_the_split(folder, seed):
    edit(folder, lambda d: [entry.update(patient=f"p{i // 2}") for i, entry in enumerate(d["training"])])
    dataset = read_dataset(folder).split(0.3, seed)
    training, validation = (
        {case.patient for case in each} for each in (dataset.training, dataset.validation)
    )
    assert (len(training), len(validation), training & validation) == (2, 1, set())


def test_a_copied_scan_cannot_leak_into_the_test_set(folder):
    shutil.copy(first(folder, "image"), folder / "imagesTs" / f"{SECRET}5.nii.gz")
    with pytest.raises(InputError, match="is a copy of"):
        read_dataset(folder).split(0.2, 0)


def test_labels_in_another_storage_order_are_placed_by_geometry(folder):
    stored = nibabel.load(first(folder, "label"))
    nibabel.save(stored.as_reoriented([[2, -1], [0, 1], [1, -1]]), first(folder, "label"))
    assert np.array_equal(read_dataset(folder).training[0].read().labels, phantom(0)[1].T)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: first(folder, "label").unlink(), "no such file"),
        (lambda folder: edit(folder, lambda d: d["labels"].pop("2")), "holds the label 2"),
        (lambda folder: edit(folder, lambda d: d.pop("labels")), "labels"),
        (
            lambda folder: nibabel.Nifti1Image(phantom(0)[1], np.eye(4)).to_filename(first(folder, "label")),
            "grid",
        ),
    ],
)
def test_a_broken_data_set_is_refused_with_its_cause(folder, damage, cause):
    damage(folder)
    with pytest.raises(InputError, match=cause):
        read_dataset(folder).training[0].read()
