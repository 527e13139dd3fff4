"""Work done in the background while no question is asked."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol, runtime_checkable

from locvqa_core.imaging.region import Region

IDLE_SECONDS = 0.05  # a viewer's requests come in bursts


@runtime_checkable
class Foresighted(Protocol):
    def steps_ahead(self, region: Region) -> Iterator[None]:
        """Short steps that make the next question near this region quicker, and change no answer."""


class Background:
    """Takes steps on a thread until they end or it is stopped. Nothing waits for the step in hand."""

    def __init__(self, steps: Iterator[None]) -> None:
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._work, args=(steps,))
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()

    def wait(self) -> None:
        self._thread.join()

    def _work(self, steps: Iterator[None]) -> None:
        if self._stopped.wait(IDLE_SECONDS):
            return
        with suppress(Exception):  # a question about that slice will meet the same error, and report it
            for _ in steps:
                if self._stopped.is_set():
                    return
