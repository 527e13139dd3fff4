import json
import math
import os
import signal
import time
from functools import partial
from pathlib import Path

import pytest
import torch

from locvqa_core.errors import InputError
from locvqa_core.files import digest
from locvqa_core.models.folder import read_card
from locvqa_core.training import fit
from locvqa_core.training.batches import batches, whole_batch_size
from locvqa_core.training.processes import Processes, joined
from locvqa_core.training.trainer import placement
from tests.training.children import command, start_all
from tests.training.miniature import Speck, fit_speck


def test_two_processes_learn_what_one_does_and_only_the_first_reads_or_writes(run, tmp_path):
    first = ["--data", run / "data", "--config", run / "config.yaml", "--cache", run / "cache"]
    second = ["--data", tmp_path / "none", "--cache", tmp_path / "cache", "--out", tmp_path / "second"]
    calls = [(command, *each, "--device", "cpu") for each in ([*first, "--out", tmp_path / "model"], second)]
    (status, said), other = start_all(tmp_path, *calls)
    assert (status, other[0]) == (0, 0), (said, other)
    assert "Training" in said and "Training" not in other[1]
    assert {path.name for path in tmp_path.iterdir()} == {"0.log", "1.log", "model", "model-private-report"}
    one, two = read_card(run / "model"), read_card(tmp_path / "model")
    assert two.training == one.training | {"processes": 2}
    assert two.figures["kinds"]["large"]["auc"] > one.figures["kinds"]["large"]["auc"] - 0.02


def note_step(folder, dying_at, speck, tiles):
    rank = os.environ["RANK"]
    path = folder / f"steps-{rank}.jsonl"
    with path.open("a") as file:
        names = [digest(tile.tolist()) for tile in tiles]
        print(json.dumps([speck.weight.flatten().tolist(), names]), file=file)
    if (rank, len(path.read_text().splitlines())) == dying_at:
        os.kill(os.getpid(), signal.SIGTERM)


def fit_together(folder, clock_rate, dying_at=None, workplace=None):
    """The deadline is 100 readings of the first one's clock away."""
    readings = iter(range(10**6))
    time.monotonic = lambda: clock_rate * next(readings)
    fit.CHECKPOINT_SECONDS = -math.inf
    fit.mix = lambda batch: batch  # so that a tile can be recognised
    os.chdir(workplace or folder)
    with joined("cpu") as processes:
        if not processes.is_first:
            return processes.follow()
        speck = Speck(partial(note_step, folder, dying_at))
        print(json.dumps(fit_speck(Path(), speck, 1000, processes, deadline=time.monotonic() + 100)))


def steps_of(folder, rank):
    lines = (folder / f"steps-{rank}.jsonl").read_text().splitlines()
    return zip(*map(json.loads, lines), strict=True)


def test_processes_with_different_clocks_keep_one_set_of_weights_and_stop_together(tmp_path):
    results = start_all(tmp_path, (fit_together, tmp_path, 1), (fit_together, tmp_path, 20))
    assert [status for status, _ in results] == [0, 0], results
    (weights, tiles), (other_weights, other_tiles) = (steps_of(tmp_path, rank) for rank in (0, 1))
    assert 5 < len(weights) < 100 and weights[0] != weights[-1]
    assert weights == other_weights
    for own, other in zip(tiles, other_tiles, strict=True):
        assert len({*own, *other}) == len(own) + len(other) == 8


@pytest.mark.parametrize("dying", ["0", "1"])
def test_when_one_is_terminated_the_other_stops_and_both_go_on_later(tmp_path, dying):
    call = fit_together, tmp_path, 1, (dying, 4)
    results = start_all(tmp_path, call, call)
    status, said = results[1 - int(dying)]
    assert results[int(dying)][0] == -signal.SIGTERM
    assert status == 1 and "Another process has stopped" in said
    assert [status for status, _ in start_all(tmp_path, call, call)] == [0, 0]
    for rank in (0, 1):
        weights, _ = steps_of(tmp_path, rank)
        assert weights[4] == weights[3] != weights[0]


def test_a_cache_that_one_machine_cannot_see_stops_all(tmp_path):
    calls = (fit_together, tmp_path, 1), (fit_together, tmp_path, 1, None, tmp_path.parent)
    for status, said in start_all(tmp_path, *calls):
        assert status == 1 and f"Process 1: {fit.UNSHARED_CACHE}" in said


@pytest.mark.parametrize(
    ("config", "second_device", "first_says", "second_says"),
    [
        ("epochs: [", "cpu", "not valid YAML", "Another process has stopped"),
        ("kind: localized-attention", "cpu", "one process only", "Another process has stopped"),
        ("", "cuda:99", "Process 1: The device 'cuda:99'", "Process 1: The device 'cuda:99'"),
    ],
)
def test_bad_input_to_one_process_ends_all(tmp_path, config, second_device, first_says, second_says):
    (tmp_path / "config.yaml").write_text(config)
    words = "--data", tmp_path / "data", "--out", tmp_path / "out", "--config", tmp_path / "config.yaml"
    results = start_all(tmp_path, *((command, *words, "--device", each) for each in ("cpu", second_device)))
    for (status, said), cause in zip(results, (first_says, second_says), strict=True):
        assert status == 1 and cause in said and "Traceback" not in said


def test_the_processes_divide_the_batches_that_one_would_get():
    def drawn(processes):
        return [list(each) for each in batches(range(10), 30, 6, 0, processes).batch_sampler]

    shares = zip(*(drawn(Processes("cpu", rank, 3)) for rank in range(3)), strict=True)
    assert [sorted(sum(each, [])) for each in shares] == [sorted(each) for each in drawn(Processes("cpu"))]  # noqa: RUF017
    assert [whole_batch_size(8, Processes(count=count)) for count in (1, 2, 3, 8)] == [8, 8, 9, 16]


def test_a_numbered_gpu_is_the_one_that_lightning_gets():
    assert placement(torch.device("cuda:3"), Processes())["devices"] == [3]
    on_two_machines = placement(torch.device("cuda:3"), Processes(count=8, on_each_machine=4))
    assert (on_two_machines["devices"], on_two_machines["num_nodes"]) == (4, 2)


def test_a_lone_process_in_a_slurm_job_of_several_tasks_trains_alone(tmp_path, monkeypatch):
    for name, value in {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "job", "SLURM_PROCID": "0"}.items():
        monkeypatch.setenv(name, value)
    assert fit_speck(tmp_path, Speck(), 3) == {"steps": 3, "batch_size": 8, "processes": 1}


def test_a_fit_that_diverges_gives_no_model(tmp_path):
    with pytest.raises(InputError, match="learning_rate"):
        fit_speck(tmp_path, Speck(), 5, learning_rate=1e30)
