"""Everything that the module does, without its panel."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from LocVQALib.addition import Addition
from LocVQALib.answer import Answer
from LocVQALib.binding import QtCore
from LocVQALib.engine.settings import Settings
from LocVQALib.engine.training import Training
from LocVQALib.engine.worker import Worker
from LocVQALib.errors import InputError
from LocVQALib.host import Host
from LocVQALib.inquiry import Inquiry
from LocVQALib.installer.installation import Installation
from LocVQALib.scene.history import History
from LocVQALib.scene.nodes import Node
from LocVQALib.scene.overlay import Overlay, jump_to, restore_foregrounds
from LocVQALib.scene.regions import Markup, Region, Segment
from LocVQALib.scene.selection import edited_segmentation, volume_in_view
from LocVQALib.showing import Showing

BUSY_MS, IDLE_MS = 1, 30


class Logic:
    """From Slicer's Python console:

    >>> logic = slicer.util.getModuleLogic("LocVQA")
    >>> logic.answer("Is there liver here?", getNode("CT"), getNode("Segmentation"), "Segment_1").text
    'yes'

    A timer calls `poll`, which does the pending work in short turns and then calls the `listeners`.
    """

    def __init__(self, host: Host) -> None:
        self.host = host
        self.worker = Worker(host)
        self.history = History(host.scene)
        self.overlay = Overlay(host.scene)
        self.installation: Installation | None = None
        self.training: Training | None = None
        self.listeners: list[Callable[[], None]] = []
        self.showing: Showing | None = None
        self._queue: deque[tuple[Inquiry, bool]] = deque()
        self._live_entry: tuple[Any, str] | None = None
        self._observers = [
            host.scene.AddObserver(host.scene.StartCloseEvent, lambda *_: self._forget()),
            host.scene.AddObserver(host.scene.StartImportEvent, lambda *_: self.hide()),
            host.scene.AddObserver(host.scene.EndImportEvent, lambda *_: restore_foregrounds(host.scene)),
        ]
        self._timer = QtCore.QTimer()
        self._timer.timeout.connect(lambda *_: self.poll())
        self._timer.start(IDLE_MS)

    def answer(
        self,
        question: str,
        volume: Node | None = None,
        region: Node | None = None,
        segment: str | None = None,
    ) -> Answer:
        """Ask and wait. Raises InputError where the panel would show a problem.

        Args:
            volume: By default the one in view.
            region: A segmentation, an ROI or a closed curve; by default the whole volume.
            segment: The segment's name, if `region` is a segmentation.
        """
        if region is not None and region.IsA("vtkMRMLSegmentationNode"):
            return self.wait(self.ask(question, volume, Segment.named(region, segment or "")))
        if segment is not None:
            raise InputError(f"Pass the segmentation that holds '{segment}' as the region.")
        return self.wait(self.ask(question, volume, Markup(region) if region else None))

    def ask(
        self, question: str, volume: Node | None = None, region: Region | None = None, live: bool = False
    ) -> Inquiry:
        """Queue a question and return at once. In the history, a run of `live` answers is one entry."""
        inquiry = Inquiry(self.host, self.worker, question, self._volume(volume), region)
        self._queue.append((inquiry, live))
        self._timer.start(BUSY_MS)
        return inquiry

    def wait(self, inquiry: Inquiry, timeout_s: float = 3600) -> Answer:
        deadline = time.monotonic() + timeout_s
        while not inquiry.is_done:
            if time.monotonic() > deadline:
                inquiry.cancel(f"There was no answer within {timeout_s:g} s.")
            self.poll()
            QtCore.QCoreApplication.processEvents()
        if (answer := inquiry.answer) is None:
            raise InputError(inquiry.problem)
        return answer

    def cancel(self) -> None:
        while self._queue:
            self._queue.popleft()[0].cancel()

    def show(self, inquiry: Inquiry, index: int = 0, region_only: bool = True) -> None:
        """Lay one of an answer's glimpses over its volume, until the region or the volume changes."""
        if self.showing and self.showing.subject == (inquiry, index, region_only):
            return
        self.hide()
        self.showing = Showing(self.worker, self.overlay, inquiry, index, region_only)
        self._timer.start(BUSY_MS)

    def jump(self, inquiry: Inquiry, index: int = 0) -> None:
        """Move the slice views to a glimpse's strongest evidence in the region."""
        jump_to(inquiry.volume, inquiry.glimpse(index).peak_zyx)

    def hide(self) -> None:
        """Take the glimpse away and give the views their own foreground back."""
        if self.showing:
            self.showing.end()
        self.showing = None

    def add_case(
        self, folder: str | Path, volume: Node | None = None, segmentation: Node | None = None, **about: Any
    ) -> Addition:
        """Start adding a volume and all its segments to a training folder. `Addition` lists the options."""
        volume, segmentation = self._volume(volume), segmentation or edited_segmentation(self.host.scene)
        if segmentation is None:
            raise InputError("There are no segments to add. Choose a segmentation in the Segment Editor.")
        return Addition(self.host, self.worker, Path(folder).absolute(), volume, segmentation, **about)

    def train(self, folder: str | Path, minutes: float = 15, start_from: str | None = None) -> Training:
        """Start training in the background, on any folder that `locvqa train` takes."""
        if self.training and not self.training.is_done:
            raise InputError("A model is being trained. Wait for it, or stop it.")
        if not minutes > 0 or not Path(folder).resolve().name:
            raise InputError("Training needs a folder of its own, and more than 0 minutes.")
        self.training = Training(self.host, Path(folder).resolve(), minutes, start_from)
        return self.training

    def configure(self, settings: Settings) -> None:
        """Save the settings and restart the engine with them."""
        settings.save(self.host)
        self.worker.restart()

    def install(self, match_gpu: bool = True) -> Installation:
        """Start downloading and installing the engine. It is started when that has succeeded."""
        if self.installation is None or self.installation.is_done:
            self.installation = Installation(self.host, match_gpu)
            # Windows cannot replace files that are in use.
            if self.training:
                self.training.stop()
            self.worker.suspend("The engine is being installed. Ask again when that has finished.")
        return self.installation

    def poll(self) -> None:
        if self.host.scene.IsBatchProcessing():
            return
        self.worker.poll()
        self._advance_queue()
        if self.showing and not self.showing.keep_up():
            self.hide()
        self._advance_installation()
        if self.training:
            self.training.poll()
        for listener in self.listeners:
            listener()
        is_busy = self._queue or (self.showing and self.showing.is_waiting)
        self._timer.setInterval(BUSY_MS if is_busy else IDLE_MS)

    def close(self) -> None:
        self._timer.stop()
        self._forget()
        self.worker.stop()
        if self.installation:
            self.installation.cancel()
        if self.training:
            self.training.stop()
        while self._observers:
            self.host.scene.RemoveObserver(self._observers.pop())

    def _volume(self, volume: Node | None) -> Node:
        volume = volume or volume_in_view(self.host.scene)
        if volume is None or not volume.IsA("vtkMRMLScalarVolumeNode"):
            raise InputError("There is no volume to ask about. Load a scan and show it in a slice view.")
        return volume

    def _advance_queue(self) -> None:
        while self._queue and self._queue[0][0].is_done:
            self._record(*self._queue.popleft())
        if self._queue:
            self._queue[0][0].advance()

    def _advance_installation(self) -> None:
        if self.installation is None or self.installation.is_done:
            return
        self.installation.poll()
        if self.installation.is_done:
            settings = Settings.load(self.host)
            self.configure(settings if self.installation.problem else replace(settings, python=""))

    def _record(self, inquiry: Inquiry, live: bool) -> None:
        if (answer := inquiry.answer) is None:
            return
        subject = (inquiry.question, inquiry.volume, inquiry.region)
        earlier = (
            self._live_entry[1] if live and self._live_entry and self._live_entry[0] == subject else None
        )
        key = self.history.add(inquiry.entry(answer), replacing=earlier)
        self._live_entry = (subject, key) if live else None

    def _forget(self) -> None:
        self.cancel()
        self.hide()
        self.worker.forget()
        self._live_entry = None
