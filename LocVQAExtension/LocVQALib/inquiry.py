"""One question about one region, from asking to answer."""

import itertools
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from LocVQALib.answer import Answer, Glimpse
from LocVQALib.engine.child import Message
from LocVQALib.engine.worker import Worker
from LocVQALib.errors import InputError
from LocVQALib.host import Host
from LocVQALib.scene.history import Entry
from LocVQALib.scene.masks import Mask, Steps
from LocVQALib.scene.nodes import Node, Stamp, is_in_scene
from LocVQALib.scene.patients import drawn_on
from LocVQALib.scene.regions import Region
from LocVQALib.scene.volumes import describe, volume_stamp, voxels_of

CHANGED = "The region, the volume or the model has changed. Ask again."
CANCELLED = "Cancelled."
SECONDS_PER_TURN = 0.025
_numbers = itertools.count(1)


class Inquiry:
    """It ends with an `answer` or a `problem`. `region` None is the whole volume.

    `answer` is None again from the moment that the region, the volume or the model changes.
    """

    def __init__(
        self, host: Host, worker: Worker, question: str, volume: Node, region: Region | None
    ) -> None:
        self.question, self.volume, self.region = question, volume, region
        self.progress: tuple[int, int] | None = None
        self._host, self._worker = host, worker
        self._stamp = self._stamp_now()
        self._steps: Steps[None] | None = self._ask()
        self._request: int | None = None
        self._mask: Mask | None = None
        self._fields: dict[str, Any] = {"inquiry": next(_numbers), "question": question, "region": None}
        self._answer: Answer | None = None
        self._problem: str | None = None

    @property
    def region_name(self) -> str:
        return self.region.name if self.region else "Whole volume"

    @property
    def is_current(self) -> bool:
        return self._stamp_now() == self._stamp

    @property
    def is_done(self) -> bool:
        return self._answer is not None or self._problem is not None

    @property
    def answer(self) -> Answer | None:
        return self._answer if self.is_current else None

    @property
    def problem(self) -> str | None:
        return self._problem if self.is_current else CHANGED

    def glimpse(self, index: int) -> Glimpse:
        if (answer := self.answer) is None:
            raise InputError(self.problem or "The question has not been answered yet. Wait for it.")
        if index not in range(len(answer.glimpses)):
            raise InputError(f"There is no glimpse {index}: this answer has {len(answer.glimpses)}.")
        return answer.glimpses[index]

    def advance(self) -> None:
        """Work for one short turn."""
        if not self.is_current:
            self.cancel(CHANGED)
        deadline = time.perf_counter() + SECONDS_PER_TURN
        try:
            while self._steps and time.perf_counter() < deadline:
                next(self._steps)
        except StopIteration:
            self._steps = None
        except InputError as error:
            self.cancel(str(error))
        except Exception as error:
            logging.exception("LocVQA could not take the region from the scene")
            self.cancel(f"The region could not be taken from the scene ({type(error).__name__}: {error}).")

    def cancel(self, why: str = CANCELLED) -> None:
        if not self.is_done:
            self._worker.cancel(self._request)
            self._steps, self._problem = None, why

    def request(self, op: str, listener: Callable[[Message], None], **more: Any) -> int:
        """Every request is complete in itself, so a restarted worker can serve it."""
        crop = self._mask.crop if self._mask else None
        return self._worker.request(op, self.volume, crop, listener, **self._fields, **more)

    def entry(self, answer: Answer) -> Entry:
        return Entry(
            time=datetime.now(UTC).isoformat(timespec="microseconds"),
            volume=self.volume.GetName(),
            region=self.region_name,
            voxels=self._mask.voxel_count if self._mask else self.volume.GetImageData().GetNumberOfPoints(),
            question=self.question,
            understood_as=answer.understood_as,
            status=answer.status,
            answer=answer.text,
            probability=answer.probability,
            value=answer.value,
            unit=answer.unit,
            reason=answer.reason,
            detail=answer.full_detail or None,
            model=answer.model,
        )

    def _stamp_now(self) -> Stamp:
        return volume_stamp(self.volume), self.region.stamp() if self.region else None, self._worker.restarts

    def _ask(self) -> Steps[None]:
        if not is_in_scene(self.volume) or (self.region and self.region.stamp() is None):
            raise InputError("The volume or the region is not in the scene. Choose one that is.")
        voxels_of(self.volume)  # Refuses an unusable volume before its grid is needed.
        self._fields["description"] = describe(self.volume, self._host.dicom_file)
        if self.region:
            self._mask = mask = yield from self.region.mask(self.volume)
            self._fields["region"] = {
                "name": self.region.name,
                "offset_zyx": mask.offset_zyx.tolist(),
                "fraction_off_scan": mask.fraction_off_scan,
            }
        self._request = self.request("ask", self._receive)

    def _receive(self, message: Message) -> None:
        if message["op"] == "progress":
            self.progress = message["done"], message["total"]
        elif message["op"] == "answer":
            self._answer = Answer.from_message(message["answer"], self._notes())
        else:
            self._problem = message["message"]

    def _notes(self) -> tuple[str, ...]:
        source = drawn_on(self.region.node) if self.region else None
        if source is None or source is self.volume:
            return ()
        return (f"The segment was drawn on '{source.GetName()}'. Check that it fits this volume.",)
