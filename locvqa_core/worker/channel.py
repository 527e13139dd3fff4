"""Messages over a pair of pipes. A thread reads ahead, so that Cancel is heard during a long question."""

import json
import os
import queue
import threading
import traceback
from typing import Any, BinaryIO

import numpy as np

Message = dict[str, Any]


class Cancelled(Exception):
    """The viewer no longer wants this request's result."""


class Channel:
    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._cancelled: set[int] = set()
        # Something else may have printed, with no newline, while Python was starting.
        outgoing.write(b"\n")
        threading.Thread(target=self._listen, daemon=True).start()

    def receive(self) -> Message:
        return self._requests.get()

    def send(self, op: str, array: np.ndarray | None = None, **fields: Any) -> None:
        if array is not None:
            fields["array"] = {"dtype": array.dtype.str, "shape": array.shape}
        self._outgoing.write(json.dumps({"op": op, **fields}).encode("ascii") + b"\n")
        if array is not None:
            self._outgoing.write(array.ravel().data)
        self._outgoing.flush()

    def raise_if_cancelled(self, request_id: int) -> None:
        if request_id in self._cancelled:
            self._cancelled.remove(request_id)
            raise Cancelled

    def _listen(self) -> None:
        # os._exit ends the main thread too, wherever it is: in a download, or on the GPU.
        try:
            while self._read_one():
                pass
        except Exception:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    def _read_one(self) -> bool:
        line = self._incoming.readline()
        if not line.endswith(b"\n"):
            return False
        message = json.loads(line)
        if layout := message.get("array"):
            dtype = np.dtype(layout["dtype"])
            size = int(np.prod(layout["shape"], dtype=np.int64)) * dtype.itemsize
            if len(payload := self._incoming.read(size)) < size:
                return False
            message["array"] = np.frombuffer(payload, dtype).reshape(layout["shape"])
        if message["op"] == "cancel":
            self._cancelled.add(message["id"])
        else:
            self._requests.put(message)
        return True
