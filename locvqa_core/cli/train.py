"""The command line of training/train.py."""

import math
import time
from pathlib import Path
from typing import Annotated

import typer

from locvqa_core.errors import InputError


def train(
    data: Annotated[Path, typer.Option(help="A folder in the Decathlon layout.")],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    config: Annotated[Path | None, typer.Option(help="Settings, as YAML.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Total wall time; the run subsamples to fit.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    cache: Annotated[Path | None, typer.Option(help="Where features and checkpoints go.")] = None,
    overwrite: Annotated[bool, typer.Option(help="Replace a model from a different run.")] = False,
) -> None:
    """Train a model on labelled CT. After an interruption, run the same command again."""
    started = time.monotonic()
    if minutes is not None and not minutes > 0:
        raise InputError(f"--minutes must be above 0, not {minutes:g}.")
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"'{device}' is not a device. Choose 'auto', 'cpu' or 'cuda'.")
    try:
        from locvqa_core.training import run
    except ModuleNotFoundError as error:
        raise InputError(
            f'Training needs {error.name}. In the checkout, run: pip install ".[train]"'
        ) from error
    from locvqa_core.evaluation.tables import print_figures
    from locvqa_core.training.budget import Budget
    from locvqa_core.training.config import Config
    from locvqa_core.training.kinds import read_config

    settings = read_config(config) if config else Config()
    budget = Budget(math.inf if minutes is None else 60 * minutes, started)
    card = run.train(data, out, settings, budget, device=device, cache=cache, overwrite=overwrite)
    if card.kind == "glimpse":
        print_figures(card.figures)
    else:
        print(*card.summary(), sep="\n")
    print(f"The model is in {out}")
