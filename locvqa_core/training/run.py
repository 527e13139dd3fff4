"""A training run from data set to model folder, for any kind of model."""

import shutil
from pathlib import Path

from locvqa_core.errors import InputError
from locvqa_core.files import digest, private_cache, sole_writer
from locvqa_core.models.card import BaseCard
from locvqa_core.models.device import choose_device, training_dtype
from locvqa_core.models.folder import CARD, WEIGHTS, read_card
from locvqa_core.training.base_config import BaseConfig
from locvqa_core.training.budget import Budget
from locvqa_core.training.kinds import job_for
from locvqa_core.training.workspace import Workspace


def train(
    data: Path,
    out: Path,
    config: BaseConfig,
    budget: Budget,
    *,
    device: str = "auto",
    cache: Path | None = None,
    overwrite: bool = False,
) -> BaseCard:
    """Run it again after a kill and it goes on. Checkpoints stay in the cache, outside the model folder."""
    job = job_for(data, config)
    run = digest(job.content, config.model_dump_json(), budget.seconds)
    cache = private_cache(cache)
    state = cache / "runs" / digest(run, str(out.resolve()))
    if not overwrite and (finished := _finished(out, run, is_resuming=state.exists())):
        return finished
    out.mkdir(parents=True, exist_ok=True)
    state.mkdir(parents=True, exist_ok=True)
    with sole_writer(out, state.with_name(f"{digest(str(out.resolve()))}.lock")):
        chosen = choose_device(device)
        dtype = training_dtype(chosen)
        print(f"On {chosen.name} ({chosen.reason}), in {str(dtype).removeprefix('torch.')}", flush=True)
        job.train(Workspace(run, budget, chosen, dtype, cache, state, out)).save(out)
        shutil.rmtree(state)
    return read_card(out)


def _finished(out: Path, run: str, is_resuming: bool) -> BaseCard | None:
    if (out / CARD).exists() and (card := read_card(out)).training.get("run") == run:
        return card
    if (out / CARD).exists() or ((out / WEIGHTS).exists() and not is_resuming):
        raise InputError(
            f"{out} holds the model of a different run. Choose another --out, or add --overwrite."
        )
    return None
