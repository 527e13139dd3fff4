"""The engine's process: its state, the volumes that it holds, and the requests that it owes a reply."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import Enum, auto
from typing import Any

import numpy as np

from LocVQALib.engine.child import Child, Message
from LocVQALib.engine.settings import Settings
from LocVQALib.errors import InputError
from LocVQALib.host import Host
from LocVQALib.scene.nodes import Node, Stamp
from LocVQALib.scene.volumes import voxels_of, voxels_stamp

PROTOCOL = 2
RESTARTED = "The engine stopped and was restarted"
VOLUMES_HELD = 3  # Enough to compare the phases of one study.
NOT_INSTALLED = "The engine is not installed yet. Install it, or choose a Python that has it, under Engine."


class State(Enum):
    STOPPED = auto()
    STARTING = auto()
    READY = auto()


@dataclass(frozen=True)
class About:
    device: str
    reason: str
    models: list[str]
    suggestions: list[str]
    colour_suggestions: list[str]


@dataclass(frozen=True)
class _Held:
    key: int
    stamp: Stamp


class Worker:
    """`problem` is what last went wrong, for the user; `about` is set once the engine is ready."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._child: Child | None = None
        self._numbers = itertools.count(1)
        self._held: dict[Node, _Held] = {}
        self._listeners: dict[int, Callable[[Message], None]] = {}
        self.settings = Settings()  # Those that it was last started with.
        self.about: About | None = None
        self.problem = ""
        self.restarts = 0
        self._is_suspended = False

    @property
    def state(self) -> State:
        return State.STOPPED if self._child is None else State.READY if self.about else State.STARTING

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    def start(self) -> None:
        """Start it unless it is running. A failure ends up in `problem`."""
        if self._child or self._is_suspended:
            return
        settings = self.settings = Settings.load(self._host)
        command = settings.command(self._host)
        self.problem = "" if command else NOT_INSTALLED
        try:
            self._child = Child(command, settings.environment(self._host)) if command else None
        except InputError as error:
            self.problem = str(error)

    def stop(self, why: str = "The engine was stopped. Ask again.") -> None:
        if self._child:
            self._child.stop()
        self._child = self.about = None
        self._held.clear()
        while self._listeners:
            self._listeners.popitem()[1]({"op": "error", "message": why})

    def suspend(self, why: str) -> None:
        """Stop, and stay stopped until `restart`."""
        self._is_suspended = True
        self._fail(why)

    def restart(self) -> None:
        """With the settings as they are now, and so perhaps with another model."""
        self.restarts += 1
        self._is_suspended = False
        self.stop()
        self.start()

    def request(
        self,
        op: str,
        volume: Node,
        mask: np.ndarray | None,
        listener: Callable[[Message], None],
        **more: Any,
    ) -> int:
        """Send a request, after the volume if the worker lacks it. `listener` gets the replies."""
        self.start()
        if self._child is None:
            raise InputError(self.problem)
        number = next(self._numbers)
        self._child.send(op, mask, id=number, volume=self._key_of(volume, self._child), **more)
        self._listeners[number] = listener
        return number

    def cancel(self, number: int | None) -> None:
        if self._child and number and self._listeners.pop(number, None):
            self._child.send("cancel", id=number)

    def forget(self) -> None:
        """Drop every volume and all that came of them."""
        self._held.clear()
        if self._child:
            self._child.send("keep", keys=[])
            self._child.forget_output()

    def poll(self) -> None:
        if (child := self._child) is None:
            return
        self._keep(
            [volume for volume, held in self._held.items() if voxels_stamp(volume) == held.stamp], child
        )
        for message in child.received():
            if child is self._child:
                self._receive(message)

    def _key_of(self, volume: Node, child: Child) -> int:
        if volume not in self._held or self._held[volume].stamp != voxels_stamp(volume):
            voxels = voxels_of(volume)
            self._keep([other for other in self._held if other is not volume][1 - VOLUMES_HELD :], child)
            self._held[volume] = _Held(next(self._numbers), voxels_stamp(volume))
            child.send("volume", voxels, key=self._held[volume].key)
        self._held[volume] = self._held.pop(volume)  # The most recently used comes last.
        return self._held[volume].key

    def _keep(self, volumes: list[Node], child: Child) -> None:
        if len(volumes) < len(self._held):
            self._held = {volume: self._held[volume] for volume in volumes}
            child.send("keep", keys=[held.key for held in self._held.values()])

    def _receive(self, message: Message) -> None:
        op = message["op"]
        if op == "hello" and message["protocol"] != PROTOCOL:
            self._fail("The engine and this extension are of different versions. Install the engine again.")
        elif op == "failed":
            self._fail(f"The engine could not start. {message['message']}")
        elif op == "ready":
            self.about = About(*(message[field.name] for field in fields(About)))
            if message["problem"]:
                self.problem = f"Only measurements will work. {message['problem']}"
        elif op == "exit":
            self._on_exit(message["code"], message["output"])
        elif listener := self._listeners.get(message.get("id", 0)):
            if op == "answer" and self.problem.startswith(RESTARTED):
                self.problem = ""
            if op != "progress":
                del self._listeners[message["id"]]
            listener(message)

    def _on_exit(self, code: int, output: str) -> None:
        # Only an engine that once came up is restarted, or a broken one would be restarted for ever.
        if self.state is State.STARTING:
            self._fail(
                f"The engine could not start (exit code {code}). Check the settings under Engine.\n{output}"
            )
            return
        self.stop("The engine stopped before it had answered, and is being restarted. Ask again.")
        self.start()
        self.problem = self.problem or f"{RESTARTED} (exit code {code}).\n{output}".strip()

    def _fail(self, problem: str) -> None:
        self.problem = problem.strip()
        self.stop(self.problem)
