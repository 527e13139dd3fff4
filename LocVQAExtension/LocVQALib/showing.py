"""Fetching a glimpse from the engine, and keeping it in the views while its answer holds."""

from LocVQALib.engine.child import Message
from LocVQALib.engine.worker import Worker
from LocVQALib.inquiry import Inquiry
from LocVQALib.scene.overlay import Overlay


class Showing:
    """`problem` says why the glimpse did not come."""

    def __init__(
        self, worker: Worker, overlay: Overlay, inquiry: Inquiry, index: int, region_only: bool
    ) -> None:
        self._worker, self._overlay, self._inquiry = worker, overlay, inquiry
        self.subject = inquiry, index, region_only
        self.is_waiting, self.problem = True, ""
        self._name = inquiry.glimpse(index).name
        self._request = inquiry.request("glimpse", self._receive, index=index, region_only=region_only)

    def keep_up(self) -> bool:
        """Follow the views. False once the answer no longer holds."""
        if is_current := self._inquiry.is_current:
            self._overlay.keep_to(self._inquiry.volume)
        return is_current

    def end(self) -> None:
        self._worker.cancel(self._request)
        self._overlay.hide()

    def _receive(self, message: Message) -> None:
        if message["op"] != "progress":
            self.is_waiting, self.problem = False, message.get("message", "")
        if message["op"] == "glimpse" and self._inquiry.is_current:
            self._overlay.show(self._inquiry.volume, message["array"], message["offset_zyx"], self._name)
