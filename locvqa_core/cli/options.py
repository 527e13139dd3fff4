"""Options that several commands share."""

import os
import re
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from locvqa_core.models.device import DEVICE_NAMES


def _device_name(text: str) -> str:
    if not re.fullmatch(DEVICE_NAMES, text):
        raise typer.BadParameter(f"'{text}' is not a device. Give auto, cpu, cuda or, for one GPU, cuda:1.")
    return text


DATA_HELP = "A folder of labelled images or of questions; docs/training.md shows the layouts."
QuestionsOption = Annotated[
    list[str] | None,
    typer.Option("--question", "-q", metavar="TEXT...", help="One or more questions, each in quotes."),
]
ModelOption = Annotated[
    str | None,
    typer.Option(help="A bundled model's name or a model folder. Default: one that suits the scan."),
]
DeviceOption = Annotated[
    str, typer.Option(parser=_device_name, metavar="auto|cpu|cuda[:N]", help="Where the model runs.")
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace the output of a different run.")]

_NUMBERS = re.compile(r"[-+.,\d ]*\d[-+.,\d ]*")


class QuestionsCommand(TyperCommand):
    """Lets several texts follow one --question, and several numbers --box or --sphere."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, _one_value_per_flag(args))


def _one_value_per_flag(args: list[str]) -> list[str]:
    spread: list[str] = []
    for arg in args:
        flag = spread[-2] if len(spread) > 1 else None
        # A path is the command's own argument, given after the questions. Path.exists raises on long text.
        if flag in ("--question", "-q") and not arg.startswith("-") and not os.path.exists(arg):  # noqa: PTH110
            spread += ["--question", arg]
        elif flag in ("--box", "--sphere") and _NUMBERS.fullmatch(arg):
            spread[-1] += f",{arg}"
        else:
            spread += arg.split("=", 1) if arg.startswith("--question=") else [arg]
    return spread
