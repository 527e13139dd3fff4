"""locvqa train, and training/train.py"""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from locvqa_core.cli.extras import training_extra
from locvqa_core.cli.options import DATA_HELP, DeviceOption
from locvqa_core.errors import InputError

if TYPE_CHECKING:
    from locvqa_core.training.base_config import BaseConfig


def train(
    data: Annotated[Path, typer.Option(help=DATA_HELP)],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    config: Annotated[Path | None, typer.Option(help="Settings, as YAML.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Total wall time; the run subsamples to fit.")] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", help="A model to extend: a bundled one's name, or a folder.")
    ] = None,
    device: DeviceOption = "auto",
    cache: Annotated[Path | None, typer.Option(help="Where features and checkpoints go.")] = None,
    overwrite: Annotated[bool, typer.Option(help="Replace a model from a different run.")] = False,
) -> None:
    """Train a model on your own labelled images. After an interruption, run the same command again."""
    started = time.monotonic()
    if minutes is not None and not minutes > 0:
        raise InputError(f"--minutes must be above 0, not {minutes:g}.")
    for private, name in [(data, "--data"), (cache, "--cache")]:
        if private and _resolved(private).is_relative_to(_resolved(out)):
            raise InputError(
                f"{name} holds patients' images, and --out is for sharing. Keep it outside --out."
            )
    with training_extra():
        from locvqa_core.training.processes import joined

        with joined(device) as processes:
            if not processes.is_first:
                return processes.follow()
            from locvqa_core.training import run
            from locvqa_core.training.budget import Budget

            budget = Budget(math.inf if minutes is None else 60 * minutes, started)
            settings = _settings(config, start_from)
            card = run.train(data, out, settings, budget, device=processes, cache=cache, overwrite=overwrite)
    if card.kind == "glimpse":
        from locvqa_core.evaluation.tables import print_tables, tables

        print_tables(tables(card.figures))
    print(*card.summary(), sep="\n")
    print(f"The model is in {out}")


def _resolved(path: Path) -> Path:
    try:
        return path.resolve()
    except RuntimeError as error:
        raise InputError(f"{path} is a link that leads back to itself. Name a real folder.") from error


def _settings(config: Path | None, start_from: str | None) -> "BaseConfig":
    from locvqa_core.training.config import Config
    from locvqa_core.training.kinds import read_config

    settings = read_config(config) if config else Config()
    if start_from and not isinstance(settings, Config):
        raise InputError(f"--from is for the default kind of model, not for '{settings.kind}'.")
    return settings.model_copy(update={"start_from": start_from}) if start_from else settings
