"""A training run from data set to model folder, for any kind of model."""

import shutil
from dataclasses import replace
from pathlib import Path

import torch

from locvqa_core.errors import InputError
from locvqa_core.files import digest, needing_room, private_cache, remove_scratch, sole_writer
from locvqa_core.models.card import BaseCard
from locvqa_core.models.device import choose_device, training_dtype
from locvqa_core.models.folder import CARD, WEIGHTS, read_card
from locvqa_core.training.base_config import BaseConfig
from locvqa_core.training.budget import Budget
from locvqa_core.training.kinds import job_for
from locvqa_core.training.processes import Processes, require_alone
from locvqa_core.training.workspace import Workspace


def train(
    data: Path,
    out: Path,
    config: BaseConfig,
    budget: Budget,
    *,
    device: str | Processes = "auto",
    cache: Path | None = None,
    overwrite: bool = False,
) -> BaseCard:
    """Run it again after a kill and it goes on. Checkpoints stay in the cache, outside the model folder.

    Args:
        device: A name or, in the first of torchrun's processes, all of them.
    """
    processes = device if isinstance(device, Processes) else Processes(device)
    if config.kind != "glimpse":
        require_alone(f"Training of the kind '{config.kind}'")
    job = job_for(data, config)
    run = digest(job.content, config.model_dump_json(), budget.seconds)
    cache = private_cache(cache)
    unfinished = cache / "runs" / digest(str(out.resolve()))
    state = unfinished / run
    with sole_writer(out, unfinished.with_suffix(".lock")):
        if overwrite or not _is_finished(out, run, is_resuming=state.exists()):
            for folder in (out, state):
                _prepare(folder)
            model = job.train(_workspace(run, budget, processes, cache, state, out))
            if not overwrite:  # a run with another cache has another lock
                _is_finished(out, run, is_resuming=True)
            model.save(out)
            shutil.rmtree(unfinished)
        elif state.exists():
            shutil.rmtree(state)
    return read_card(out)


def _is_finished(out: Path, run: str, is_resuming: bool) -> bool:
    """Raises InputError if `out` holds another run's model."""
    if (out / CARD).exists() and read_card(out).training.get("run") == run:
        return True
    if (out / CARD).exists() or ((out / WEIGHTS).exists() and not is_resuming):
        raise InputError(
            f"{out} holds the model of a different run. Choose another --out, or add --overwrite."
        )
    return False


def _prepare(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    with needing_room(folder):
        folder.mkdir(parents=True, exist_ok=True)
    remove_scratch(folder)


def _workspace(
    run: str, budget: Budget, processes: Processes, cache: Path, state: Path, out: Path
) -> Workspace:
    device = choose_device(processes.device)
    if torch.device(device.name).index is not None:
        torch.cuda.set_device(device.name)  # or autocast and pinned memory would also occupy the first GPU
    dtype = training_dtype(device)
    several = f", with {processes.count} processes" if processes.count > 1 else ""
    print(f"On {device.name} ({device.reason}), in {str(dtype).removeprefix('torch.')}{several}", flush=True)
    return Workspace(run, budget, device, dtype, cache, state, out, replace(processes, device=device.name))
