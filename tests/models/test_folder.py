import json
import shutil

import pytest

import locvqa_core as lv
from locvqa_core.models.folder import BUNDLED, open_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(BUNDLED / "abdomen-ct", tmp_path / "my modèle")


def edit_card(folder, **changes):
    card = json.loads((folder / "card.json").read_bytes())
    (folder / "card.json").write_text(json.dumps(card | changes))


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-100])


def test_a_saved_model_opens_unchanged(folder, tmp_path):
    open_model(folder).save(tmp_path / "copy")
    assert lv.load(tmp_path / "copy").fingerprint == lv.load("abdomen-ct").fingerprint


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "neither a bundled model"),
        (lambda folder: (folder / "weights.safetensors").unlink(), "has no weights"),
        (lambda folder: cut_short(folder / "weights.safetensors"), "damaged"),
        (lambda folder: cut_short(folder / "card.json"), "not valid JSON"),
        (lambda folder: (folder / "card.json").write_text("[]"), "not valid"),
        (lambda folder: edit_card(folder, format_version=99), "Upgrade"),
        (lambda folder: edit_card(folder, concepts=["liver"]), "calibration"),
        (lambda folder: edit_card(folder, backbone={"name": "../elsewhere"}), "backbone.name"),
    ],
)
def test_a_damaged_folder_is_refused_with_its_cause(folder, damage, cause):
    damage(folder)
    with pytest.raises(lv.InputError, match=cause):
        lv.load(folder)


def test_the_bundled_weights_stay_small():
    assert sum(path.stat().st_size for path in (BUNDLED / "abdomen-ct").iterdir()) < 12e6
