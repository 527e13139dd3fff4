import json
import os
from contextlib import suppress

import nibabel
import numpy as np
import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from locvqa_core.datasets.formats import read_dataset
from locvqa_core.errors import InputError
from locvqa_core.training.config import Config
from locvqa_core.training.kinds import read_config
from tests.datasets.phantoms import SECRET, write_phantoms

ODD = ["", ".", "..", "/", "\0", "\ud800", "a" * 300, "9" * 5000, "-1", "²", "ignore", "drawn", "labelsTr"]
leaves = st.sampled_from([*ODD, None, True, -1, 0, 3, 10**30, 0.5, float("nan")]) | st.text(max_size=5)
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(ODD), inner, max_size=2),
)
NOTES = {
    "name": "a",
    "modality": "CT",
    "complete": True,
    "labels": {"cyst": "abscess"},
    "cases": {f"{SECRET}0": {"patient": "p", "absent": [], "slices": [1], "test": False}},
}
CONFIG = Config(name="a", limits=("b",)).model_dump(mode="json")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_phantoms(tmp_path_factory.mktemp("data"), training=3, test=1)


@pytest.fixture(scope="module")
def documents(folder):
    return {"dataset.json": json.loads((folder / "dataset.json").read_bytes()), "locvqa.json": NOTES}


def changed(content, route, value):
    """With one value or key replaced. `route` picks the way down."""
    if not route or not content or not isinstance(content, dict | list):
        return value
    keys = list(content) if isinstance(content, dict) else range(len(content))
    key, copy = keys[route[0] % len(keys)], content.copy()
    if isinstance(content, dict) and route[0] < 0 and isinstance(value, str):
        copy[value] = copy.pop(key)
    else:
        copy[key] = changed(content[key], route[1:], value)
    return copy


routes = st.lists(st.integers(-3, 16), min_size=1, max_size=4)


@settings(max_examples=120)
@given(st.sampled_from(["dataset.json", "locvqa.json"]), routes, values)
@example("dataset.json", [4, 0, 0], "\0")
@example("dataset.json", [4, 0, 1], "a" * 300)
@example("dataset.json", [5, 0], "/")
@example("dataset.json", [3, -1], "9" * 5000)
@example("locvqa.json", [0], "\ud800")
def test_only_input_errors_come_of_changed_descriptions(folder, documents, name, route, value):
    for each, content in (documents | {name: changed(documents[name], route, value)}).items():
        (folder / each).write_text(json.dumps(content))
    with suppress(InputError):
        dataset = read_dataset(folder)
        json.dumps([dataset.name, dataset.licence, dataset.concepts], ensure_ascii=False).encode()
        dataset.split(0.2, 0)
        for case in (*dataset.training[:1], *dataset.test):
            assert case.content and case.read().labels.shape == (8, 56, 56)


@settings(max_examples=80)
@given(routes, values, st.none() | st.integers(0, 500))
def test_only_input_errors_come_of_changed_or_cut_configs(folder, route, value, length):
    (folder / "config.yaml").write_text(yaml.safe_dump(changed(CONFIG, route, value))[:length])
    with suppress(InputError):
        assert read_config(folder / "config.yaml").model_dump_json()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name: 2024-13-45", "month"),
        ("mirror: !!bool perhaps", "not valid YAML"),
        ('name: "\\ud800"', "not valid"),
        ("[" * 30_000, "not valid YAML"),
        (
            "a0: &a0 {x: 1}" + "".join(f"\na{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}" for n in range(60)),
            "alias",
        ),
        ("#" * 70_000, "at most 64 kB"),
    ],
    ids=["date", "tag", "surrogate", "deep", "aliases", "long"],
)
def test_odd_configs_are_refused(tmp_path, text, cause):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_config(tmp_path / "config.yaml")


@pytest.mark.parametrize("name", ["dataset.json", "locvqa.json"])
def test_deep_json_is_refused(tmp_path, name):
    (tmp_path / name).write_text("[" * 100_000)
    with pytest.raises(InputError, match=name):
        read_dataset(tmp_path)


@pytest.mark.parametrize("value", [-1, "1.5", "1-3"])
def test_a_label_is_not_taken_for_the_digits_in_it(tmp_path, value):
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": {"background": 0, "cyst": value}}))
    with pytest.raises(InputError, match="whole numbers"):
        read_dataset(tmp_path)


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_a_link_loop_or_a_pipe_in_place_of_an_image_is_a_problem_of_its_case(tmp_path):
    looped, piped = (case.image_path for case in read_dataset(write_phantoms(tmp_path)).training[:2])
    for path in (looped, piped):
        path.unlink()
    looped.symlink_to(looped)
    os.mkfifo(piped)
    for case in read_dataset(tmp_path).training[:2]:
        assert case.content
        with pytest.raises(InputError, match="no such file"):
            case.read()


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_a_folder_that_links_to_itself_is_read_once_and_a_scan_is_no_label_map(tmp_path):
    for number, values in enumerate([2, 2, 2, 4096]):
        pixels = (np.arange(4096).reshape(32, 32, 4) % values).astype(np.uint16)
        for ending in ("", "_mask"):
            nibabel.Nifti1Image(pixels, np.eye(4)).to_filename(tmp_path / f"{number}{ending}.nii")
    (tmp_path / "again").symlink_to(tmp_path)
    dataset = read_dataset(tmp_path)
    (problem,) = dataset.problems
    assert len(dataset.training) == 3 and "no label map" in problem.cause


def test_a_missing_name_and_a_full_width_modality_are_understood(folder, documents):
    odd = {"name": None, "modality": {"0": "\uff23\uff34"}}
    (folder / "dataset.json").write_text(json.dumps(documents["dataset.json"] | odd))
    (folder / "locvqa.json").write_text(json.dumps({"name": ""}))
    assert (read_dataset(folder).name, read_dataset(folder).modality) == ("own-model", "CT")
