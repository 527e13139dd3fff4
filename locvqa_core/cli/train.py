"""locvqa train, and training/train.py"""

import math
import time
from pathlib import Path
from typing import Annotated

import typer

from locvqa_core.cli.extras import training_extra
from locvqa_core.cli.options import DATA_HELP, Device, DeviceOption
from locvqa_core.errors import InputError


def train(
    data: Annotated[Path, typer.Option(help=DATA_HELP)],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    config: Annotated[Path | None, typer.Option(help="Settings, as YAML.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Total wall time; the run subsamples to fit.")] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", help="A model to extend: a bundled one's name, or a folder.")
    ] = None,
    device: DeviceOption = Device.AUTO,
    cache: Annotated[Path | None, typer.Option(help="Where features and checkpoints go.")] = None,
    overwrite: Annotated[bool, typer.Option(help="Replace a model from a different run.")] = False,
) -> None:
    """Train a model on your own labelled images. After an interruption, run the same command again."""
    started = time.monotonic()
    if minutes is not None and not minutes > 0:
        raise InputError(f"--minutes must be above 0, not {minutes:g}.")
    for private, name in [(data, "--data"), (cache, "--cache")]:
        if private and private.resolve().is_relative_to(out.resolve()):
            raise InputError(
                f"{name} holds patients' images, and --out is for sharing. Keep it outside --out."
            )
    with training_extra():
        from locvqa_core.training import run
        from locvqa_core.training.budget import Budget
        from locvqa_core.training.config import Config
        from locvqa_core.training.kinds import read_config

        settings = read_config(config) if config else Config()
        if start_from and not isinstance(settings, Config):
            raise InputError(f"--from is for the default kind of model, not for '{settings.kind}'.")
        settings = settings.model_copy(update={"start_from": start_from}) if start_from else settings
        budget = Budget(math.inf if minutes is None else 60 * minutes, started)
        card = run.train(data, out, settings, budget, device=device.value, cache=cache, overwrite=overwrite)
    if card.kind == "glimpse":
        from locvqa_core.evaluation.tables import print_tables, tables

        print_tables(tables(card.figures))
    print(*card.summary(), sep="\n")
    print(f"The model is in {out}")
