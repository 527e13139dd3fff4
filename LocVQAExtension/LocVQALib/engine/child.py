"""A child process whose pipes never block the application."""

import contextlib
import json
import queue
import subprocess
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from io import BufferedReader
from typing import Any, cast

import numpy as np

from LocVQALib.errors import InputError

Message = dict[str, Any]
SECONDS_TO_EXIT = 5
# Slicer holds Python's lock while its event loop idles, so the pipes' threads run only while we wait.
SECONDS_FOR_THREADS = 0.002


class Child:
    """Messages are lines of ASCII JSON, each followed by its array's bytes if it has one.

    The last message is {"op": "exit", "code", "output"}. The child's stderr is kept for it and never logged.
    """

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        try:
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**environment, "PYTHONIOENCODING": "utf-8", "PYTHONSAFEPATH": "1"},
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise InputError(
                f"'{command[0]}' cannot be run ({error.strerror}). Choose a Python program."
            ) from error
        self._outbox: queue.SimpleQueue[tuple[Message, np.ndarray | None] | None] = queue.SimpleQueue()
        self._inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._output: deque[str] = deque(maxlen=12)
        self._output_reader = _thread(self._read_output)
        _thread(self._read_messages)
        _thread(self._write_messages)

    @property
    def pid(self) -> int:
        return self._process.pid

    def send(self, op: str, array: np.ndarray | None = None, **fields: Any) -> None:
        self._outbox.put(({"op": op, **fields}, array))

    def received(self) -> Iterator[Message]:
        with contextlib.suppress(queue.Empty):
            yield self._inbox.get(timeout=SECONDS_FOR_THREADS)
            while True:
                yield self._inbox.get_nowait()

    def forget_output(self) -> None:
        self._output.clear()

    def stop(self, seconds: float = SECONDS_TO_EXIT) -> None:
        """Close the child's stdin, at which it exits. Killing PythonSlicer would end only its launcher."""
        self._outbox.put(None)
        _thread(lambda: self._await_exit(seconds))

    def _await_exit(self, seconds: float = SECONDS_TO_EXIT) -> int:
        try:
            return self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            self._process.kill()
            return self._process.wait()

    def _write_messages(self) -> None:
        pipe = cast(Any, self._process.stdin)
        with pipe, contextlib.suppress(OSError):  # The reader reports a dead child.
            while self._write_one(pipe):
                pass

    def _write_one(self, pipe: Any) -> bool:
        if (item := self._outbox.get()) is None:
            return False
        message, array = item
        parts = []
        if array is not None:
            message["array"] = {"dtype": array.dtype.str, "shape": array.shape}
            parts.append(array.ravel().data.cast("B"))
        for part in (memoryview(json.dumps(message).encode("ascii") + b"\n"), *parts):
            while part:
                part = part[pipe.write(part) :]
        return True

    def _read_messages(self) -> None:
        with BufferedReader(cast(Any, self._process.stdout)) as pipe, contextlib.suppress(ValueError):
            while self._read_one(pipe):
                pass
        self._outbox.put(None)
        code = self._await_exit()
        self._output_reader.join(SECONDS_TO_EXIT)
        self._inbox.put({"op": "exit", "code": code, "output": "\n".join(self._output.copy())})

    def _read_one(self, pipe: BufferedReader) -> bool:
        line = pipe.readline()
        if not line.startswith(b'{"op"'):  # A launcher's banner, or the end.
            return bool(line)
        message = json.loads(line)
        if layout := message.get("array"):
            array = message["array"] = np.empty(layout["shape"], layout["dtype"])
            if pipe.readinto(array.data.cast("B")) < array.nbytes:
                return False
        self._inbox.put(message)
        return True

    def _read_output(self) -> None:
        with BufferedReader(cast(Any, self._process.stderr)) as pipe:
            for line in pipe:
                self._output.append(line.decode(errors="replace").rstrip()[-300:])


def _thread(work: Any) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
