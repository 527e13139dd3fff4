import errno
import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from locvqa_core import files
from locvqa_core.errors import InputError
from locvqa_core.files import NoRoom, replacing, write_whole
from locvqa_core.models.folder import BUNDLED, WEIGHTS, Model, open_model, read_card
from locvqa_core.training import fit, run
from locvqa_core.training.budget import Budget
from locvqa_core.training.config import Config
from tests.training.miniature import Speck, fit_speck

SCRATCH = ".partial-0123abcd-weights.safetensors"


@dataclass
class InstantJob:
    seed: int
    meanwhile: object
    content = "data"

    def train(self, workspace):
        write_whole(workspace.state / "fit.ckpt", b"fitted")
        self.meanwhile()
        card = read_card(BUNDLED / "fundus").model_copy(update={"training": {"run": workspace.run}})
        return Model(card, {"seed": np.array([self.seed], np.float32)})


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Gives the seed of the model that is there afterwards."""

    def train(seed, meanwhile=lambda: None, cache="cache", overwrite=False):
        monkeypatch.setattr(run, "job_for", lambda *_: InstantJob(seed, meanwhile))
        settings = {"device": "cpu", "cache": tmp_path / cache, "overwrite": overwrite}
        run.train(tmp_path, tmp_path / "out", Config(seed=seed), Budget(), **settings)
        return open_model(tmp_path / "out").weights["seed"][0]

    return train


def fail_at(patch, owner, name, call, error):
    calls, real = [], getattr(owner, name)

    def failing(*arguments):
        calls.append(1)
        if len(calls) == call:
            raise error
        return real(*arguments)

    patch.setattr(owner, name, failing)


def full_disk():
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("write", [1, 2, 3], ids=["checkpoint", "weights", "card"])
def test_a_full_disk_is_named_and_keeps_the_model_that_was_to_be_overwritten(train, tmp_path, write):
    train(1)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(NoRoom, match="Free some space") as failure:
        fail_at(patch, Path, "write_bytes", write, full_disk())
        train(2, overwrite=True)
    assert str(tmp_path / ("cache" if write == 1 else "out")) in str(failure.value)
    assert open_model(tmp_path / "out").weights["seed"] == 1 and not list(tmp_path.rglob(".partial*"))
    assert train(2, overwrite=True) == 2


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_kill_between_weights_and_card_leaves_no_model_and_the_run_then_finishes(
    train, tmp_path, overwrite
):
    if overwrite:
        train(1)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_at(patch, Path, "replace", 3, KeyboardInterrupt())
        train(2, overwrite=overwrite)
    assert (tmp_path / "out" / WEIGHTS).exists() and list(tmp_path.rglob("fit.ckpt"))
    with pytest.raises(InputError):
        open_model(tmp_path / "out")
    assert train(2, overwrite=overwrite) == 2


def test_a_finished_run_leaves_nothing_of_the_killed_ones_before_it(train, tmp_path):
    with pytest.raises(ZeroDivisionError):
        train(1, meanwhile=lambda: 1 / 0)
    (tmp_path / "out" / SCRATCH).touch()
    train(2)
    assert not list(tmp_path.rglob(".partial*")) and not list(tmp_path.rglob("fit.ckpt"))


@pytest.mark.parametrize(("cache", "cause"), [("cache", "Another run"), ("other cache", "different run")])
def test_two_runs_at_once_cannot_both_have_one_output(train, cache, cause):
    with pytest.raises(InputError, match=cause):
        train(1, meanwhile=lambda: train(2, cache=cache))
    assert train(2) == 2


def test_abandoned_scratch_goes_but_not_that_of_a_writer_at_work(tmp_path):
    old, busy, users = (tmp_path / name for name in (SCRATCH, SCRATCH + "2", ".partial-notes"))
    (old / "images").mkdir(parents=True)
    for path in (busy, users):
        path.touch()
    for path in (old, users):
        os.utime(path, (0, time.time() - 2 * files.ABANDONED_SECONDS))
    with replacing(tmp_path / ("é" * 120)) as scratch:
        scratch.touch()
    assert {path.name for path in tmp_path.iterdir()} == {busy.name, users.name, "é" * 120}


def test_a_fit_that_fills_the_disk_goes_on_from_its_last_whole_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    weights = []

    def watch(speck, _):
        weights.append(speck.weight.tolist())

    with pytest.MonkeyPatch.context() as patch, pytest.raises(NoRoom):
        fail_at(patch, os, "fsync", 4, full_disk())  # the shard is the first
        fit_speck(tmp_path, Speck(watch), 5)
    assert fit_speck(tmp_path, Speck(watch), 5)["steps"] == 5
    assert len(weights) == 6 and weights[3] == weights[2] != weights[1]
    assert fit_speck(tmp_path, Speck(watch), 5)["steps"] == 5 and len(weights) == 6
