"""A training run in a process of its own, so that questions can be asked meanwhile."""

import itertools
from dataclasses import replace
from pathlib import Path

from LocVQALib.engine.child import Child
from LocVQALib.engine.settings import Settings
from LocVQALib.engine.worker import NOT_INSTALLED
from LocVQALib.errors import InputError
from LocVQALib.host import Host

STOPPED = "Training was stopped. Click Train to go on from where it was."


class Training:
    """When it is done, `model` is the new model's folder unless there is a `problem`."""

    def __init__(self, host: Host, folder: Path, minutes: float, start_from: str | None) -> None:
        settings = replace(Settings.load(host), model="")
        if (command := settings.command(host)) is None:
            raise InputError(NOT_INSTALLED)
        self.model = _unused_model_folder(folder)
        self.stage, self.percent, self.printed = "Starting", 0, ""
        self.is_done, self.problem = False, ""
        self._has_model = False
        self._child = Child([*command, "--train"], settings.environment(host))
        self._child.send(
            "train", data=str(folder), out=str(self.model), minutes=minutes, start_from=start_from
        )

    def poll(self) -> None:
        for message in () if self.is_done else self._child.received():
            if message["op"] == "progress":
                self.stage, self.percent = message["stage"], message["percent"]
            elif message["op"] == "printed":
                self.printed += message["text"]
            elif message["op"] == "trained":
                self._has_model = True
            elif message["op"] == "failed":
                self.problem = message["message"]
            elif message["op"] == "exit":
                crash = f"Training ended early (exit code {message['code']}).\n{message['output']}"
                self.is_done, self.problem = True, "" if self._has_model else self.problem or crash

    def stop(self) -> None:
        if not self.is_done:
            self.problem = STOPPED
            self._child.stop()


def _unused_model_folder(data: Path) -> Path:
    """Beside the data. A run that was stopped has left no card, so its folder comes up again."""
    folders = (data.with_name(f"{data.name}-model-{number}") for number in itertools.count(1))
    return next(folder for folder in folders if not (folder / "card.json").exists())
