"""Training as a viewer's child process: what it would print becomes messages."""

import io
import os
import re
import sys
from pathlib import Path

from locvqa_core.errors import InputError
from locvqa_core.worker.channel import Channel
from locvqa_core.worker.server import explain

_PROGRESS_BAR = re.compile(r"([A-Z][\w ]+): +(\d+)%\|")


class _Printed(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def write(self, text: str) -> int:
        self._channel.send("printed", text=text)
        return len(text)


class _Progress(_Printed):
    def write(self, text: str) -> int:
        if bar := _PROGRESS_BAR.search(text):
            self._channel.send("progress", stage=bar[1], percent=int(bar[2]))
        return len(text)


def serve_training(channel: Channel, device: str) -> None:
    """Takes one request. Closing the input stops the run, and the same request later resumes it."""
    request = channel.receive()
    sys.stdout, sys.stderr = _Printed(channel), _Progress(channel)
    try:
        _train(Path(request["data"]), Path(request["out"]), request["minutes"], request["start_from"], device)
        channel.send("trained")
    except Exception as error:
        sys.stderr = sys.__stderr__
        channel.send("failed", message=explain(error))
    os._exit(0)  # An ordinary exit would wait for the thread that is reading.


def _train(data: Path, out: Path, minutes: float, start_from: str | None, device: str) -> None:
    from locvqa_core.training.budget import Budget

    budget = Budget(60 * minutes)
    try:
        from locvqa_core.training import run
        from locvqa_core.training.config import Config

        card = run.train(data, out, Config(start_from=start_from), budget, device=device)
    except ModuleNotFoundError as error:
        raise InputError(f"Training needs {error.name}. Install the engine again, under Engine.") from error
    print(*card.summary(), sep="\n")
