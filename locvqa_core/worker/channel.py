"""Messages over a pair of pipes. A thread reads ahead, so that Cancel is heard during a long question."""

import json
import os
import queue
import threading
import traceback
from typing import Any, BinaryIO

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.worker.messages import BadRequest, Message, read_message

__all__ = ["Cancelled", "Channel", "Message"]


class Cancelled(Exception):
    """The viewer no longer wants this request's result."""


class Channel:
    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._cancelled: set[int] = set()
        self._sending = threading.Lock()
        # Something else may have printed, with no newline, while Python was starting.
        outgoing.write(b"\n")
        threading.Thread(target=self._listen, daemon=True).start()

    def receive(self) -> Message:
        return self._requests.get()

    def send(self, op: str, array: np.ndarray | None = None, **fields: Any) -> None:
        if array is not None:
            fields["array"] = {"dtype": array.dtype.str, "shape": array.shape}
        with self._sending:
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
        status = 1
        try:
            while self._read_one():
                pass
            status = 0
        except InputError as error:
            self.send("failed", message=str(error))
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(status)

    def _read_one(self) -> bool:
        try:
            message = read_message(self._incoming)
        except BadRequest as error:
            self.send("error", id=error.request_id, message=str(error))
            return True
        if message is None:
            return False
        if message["op"] == "cancel":
            self._cancelled.add(message["id"])
        else:
            self._requests.put(message)
        return True
