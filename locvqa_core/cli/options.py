"""Options that several commands share."""

import os
import re
from enum import StrEnum
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from locvqa_core.models.device import DEVICE_NAMES


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"

    @classmethod
    def _missing_(cls, value: object) -> "Device | None":
        """One GPU of several, as "cuda:1"."""
        if not re.fullmatch(DEVICE_NAMES, str(value)):
            return None
        numbered = str.__new__(cls, value)
        numbered._name_ = numbered._value_ = str(value)
        return numbered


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
    Device, typer.Option(parser=Device, metavar="auto|cpu|cuda[:N]", help="Where the model runs.")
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
