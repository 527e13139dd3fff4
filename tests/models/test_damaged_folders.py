"""A model folder is a stranger's data."""

import hashlib
import json
import shutil
import struct
import zipfile
from contextlib import suppress

import numpy as np
import pytest
import safetensors.numpy

import locvqa_core as lv
from locvqa_core.models import folder as folders
from locvqa_core.models.folder import BUNDLED, CARD, WEIGHTS, open_model, read_card
from tests.fuzzing import misprints, mutations, truncations
from tests.stored.test_models import ARCHIVES


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(ARCHIVES[0], tmp_path)
    return tmp_path / "model"


def put_weights(folder, content):
    """With the checksum that the card should have, as a stranger could."""
    (folder / WEIGHTS).write_bytes(content)
    card = json.loads((folder / CARD).read_bytes())
    (folder / CARD).write_text(json.dumps(card | {"weights_sha256": hashlib.sha256(content).hexdigest()}))


@pytest.mark.parametrize("source", [*ARCHIVES, BUNDLED / "abdomen-ct"], ids=lambda path: path.stem)
def test_an_odd_card_is_refused_or_can_be_listed_and_saved(source, tmp_path):
    path, refused = tmp_path / CARD, 0
    folder = source if source.is_dir() else zipfile.Path(source, "model/")
    path.write_bytes((folder / CARD).read_bytes())
    for document in mutations(json.loads(path.read_bytes()), 150):
        path.write_text(json.dumps(document))
        try:
            card = read_card(path.parent)
        except lv.InputError:
            refused += 1
        else:
            assert "".join(card.summary()).encode() and card.model_dump_json()
    assert 0 < refused < 150


def test_odd_weights_are_refused_or_finite(folder):
    content = safetensors.numpy.save({"a": np.ones((2, 3), np.float16), "b": np.arange(3)})
    odd = [*truncations(content, 20), *misprints(content, 100, alphabet=b'0179"BFI,\x7f\xff')]
    header = b'{"a":{"dtype":"BF16","shape":[1],"data_offsets":[0,2]}}'
    for weights in [*odd, struct.pack("<Q", len(header)) + header + b"00"]:
        put_weights(folder, weights)
        with suppress(lv.InputError):
            assert all(np.isfinite(values).all() for values in open_model(folder).weights.values())


def test_weights_that_are_not_numbers_are_refused(folder):
    put_weights(folder, safetensors.numpy.save({"a": np.array([1, np.nan], np.float32)}))
    with pytest.raises(lv.InputError, match="NaN"):
        open_model(folder)


def test_oversized_weights_are_refused(folder, monkeypatch):
    monkeypatch.setattr(folders, "MAX_WEIGHTS_BYTES", 2**20)
    with pytest.raises(lv.InputError, match="larger than 1 MB"):
        open_model(folder)


@pytest.mark.parametrize("name", [CARD, WEIGHTS])
def test_the_folder_may_be_a_link_but_its_files_may_not_lead_out_of_it(folder, tmp_path, name):
    try:
        (tmp_path / "latest").symlink_to(folder, target_is_directory=True)
    except OSError:
        pytest.skip("needs symbolic links")
    assert open_model(tmp_path / "latest").weights
    (folder / name).symlink_to((folder / name).rename(tmp_path / "elsewhere"))
    with pytest.raises(lv.InputError, match="outside the model's folder"):
        open_model(folder)


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "a/..", "..\\x", "C:x", "hf-hub:a/b.c", "a.b\n"])
@pytest.mark.parametrize(
    ("stem", "keys"),
    [
        ("model-2-glimpse", ["backbone", "name"]),
        ("model-2-glimpse", ["backbone", "revision"]),
        ("model-2-localized-attention", ["backbone", "weights", "repository"]),
        ("model-2-localized-attention", ["backbone", "weights", "revision"]),
        ("model-2-open-questions", ["design", "backbone", "name"]),
    ],
)
def test_a_card_cannot_put_a_path_in_a_backbones_name(tmp_path, stem, keys, name):
    with zipfile.ZipFile(ARCHIVES[0].with_stem(stem)) as archive:
        holder = card = json.loads(archive.read(f"model/{CARD}"))
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = name
    (tmp_path / CARD).write_text(json.dumps(card))
    with pytest.raises(lv.InputError, match=keys[-1]):
        read_card(tmp_path)
