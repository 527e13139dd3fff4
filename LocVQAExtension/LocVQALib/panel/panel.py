"""The panel. It is redrawn from the scene at every poll, so no answer outlives what it is about."""

from collections.abc import Callable
from dataclasses import dataclass

from LocVQALib.binding import QtWidgets
from LocVQALib.engine.worker import State
from LocVQALib.inquiry import Inquiry
from LocVQALib.logic import Logic
from LocVQALib.panel.answer_card import AnswerCard
from LocVQALib.panel.engine_controls import EngineControls
from LocVQALib.panel.glimpse_controls import GlimpseControls
from LocVQALib.panel.question_box import QuestionBox
from LocVQALib.panel.subject_chooser import SubjectChooser
from LocVQALib.panel.tables import HistoryTable, SegmentTable
from LocVQALib.panel.training_controls import TrainingControls
from LocVQALib.panel.widgets import Section, Widget, button, check_box, column, label, named, row
from LocVQALib.scene import selection
from LocVQALib.scene.regions import Segment
from LocVQALib.scene.volumes import is_colour

RESEARCH_ONLY = "Research use only. Not for diagnosis or treatment."


@dataclass(frozen=True)
class Desktop:
    """The parts of the panel that only the desktop application can supply."""

    editor: Widget
    start_painting: Callable[[], None]
    confirm: Callable[[str], bool]


class Panel:
    def __init__(self, logic: Logic, desktop: Desktop) -> None:
        self._logic, self._desktop, self._scene = logic, desktop, logic.host.scene
        self._inquiry: Inquiry | None = None
        self._live_question = ""
        self._must_jump = self._is_entered = False

        self._engine = EngineControls(logic, desktop.confirm)
        self._training = TrainingControls(logic)
        self._subject = SubjectChooser(self._scene, self._new_region)
        self._question = QuestionBox(self._ask)
        self._card, self._glimpses = AnswerCard(), GlimpseControls(logic)
        self._segments, self._history = SegmentTable(self._open_row), HistoryTable(logic.history)
        self._editor = Section("editorSection", "Segment Editor", desktop.editor)
        self._live = check_box("live", "Live", False, "Ask again whenever the region changes")
        self._live.toggled.connect(lambda checked: self._start_live(checked))
        self._every = button("askEvery", "Ask for every segment", self._ask_every_segment)
        self._cancel = button("cancel", "Cancel", self._cancel_all)
        self._progress = named("progress", QtWidgets.QProgressBar())
        progress_slot = row(self._progress)
        self.widget = column(
            label("researchOnly", RESEARCH_ONLY, "font-weight: bold;"),
            self._engine.summary,
            self._subject.widget,
            self._question.widget,
            row(self._live, self._every, progress_slot, self._cancel, stretch=progress_slot),
            self._card.widget,
            self._glimpses.widget,
            self._segments.widget,
            self._editor.widget,
            Section("historySection", "History", self._history.widget).widget,
            self._training.widget,
            self._engine.widget,
        )
        self.widget.layout().addStretch(1)
        self._observer = self._scene.AddObserver(self._scene.EndCloseEvent, lambda *_: self._clear())
        logic.listeners.append(self._on_poll)
        self._refresh()

    def enter(self) -> None:
        self._is_entered = True
        self._logic.worker.start()
        selection.select_a_loaded_segment(self._scene)
        self._refresh()

    def exit(self) -> None:
        """A glimpse is not left in the views without its answer beside it."""
        self._is_entered = False
        self._glimpses.follow(None)

    def close(self) -> None:
        self.exit()
        self._logic.listeners.remove(self._on_poll)
        self._scene.RemoveObserver(self._observer)

    def _on_poll(self) -> None:
        if self._is_entered:
            self._refresh()

    def _refresh(self) -> None:
        self._subject.refresh()
        self._drop_what_was_left_behind()
        self._follow_brush()
        inquiry = self._inquiry
        self._engine.refresh()
        self._training.refresh()
        self._question.refresh(self._suggestions(), not self._subject.obstacle)
        can_ask_every = self._subject.volume and self._question.text and self._all_segments()
        self._every.setEnabled(bool(can_ask_every))
        self._show_progress()
        if inquiry and (answer := inquiry.answer):
            self._card.show_answer(answer, inquiry)
        else:
            self._card.show_message(self._message())
        self._glimpses.follow(inquiry if self._is_entered else None)
        if self._must_jump and inquiry and inquiry.is_done:
            self._must_jump = False
            self._glimpses.jump()
        self._segments.refresh()
        self._history.refresh()

    def _suggestions(self) -> list[str]:
        about, volume = self._logic.worker.about, self._subject.volume
        if about is None:
            return []
        return about.colour_suggestions if volume and is_colour(volume) else about.suggestions

    def _drop_what_was_left_behind(self) -> None:
        """Forget answers to another question, or about another volume or region, than the panel shows."""
        question, volume = self._question.text, self._subject.volume
        if inquiry := self._inquiry:
            is_same = (inquiry.question, inquiry.volume, inquiry.region) == (
                question,
                volume,
                self._subject.region,
            )
            if not is_same or self._subject.obstacle:
                self._replace_inquiry(None)
        if any((row.question, row.volume) != (question, volume) for row in self._segments.inquiries[:1]):
            self._replace_rows([])

    def _follow_brush(self) -> None:
        # Only a question that was asked is repeated, never one that is half typed.
        if not self._live.property("checked") or self._question.text != self._live_question:
            return
        if self._can_ask() and not (self._inquiry and self._inquiry.is_current):
            self._submit(live=True)

    def _message(self) -> str:
        if self._inquiry is None:
            return self._subject.obstacle or "Type a question and press Enter."
        if problem := self._inquiry.problem:
            return problem
        return "Waiting for the engine…" if self._logic.worker.state is State.STARTING else "Asking…"

    def _show_progress(self) -> None:
        rows = self._segments.inquiries
        waiting = [inquiry for inquiry in (*rows, self._inquiry) if inquiry and not inquiry.is_done]
        done, total, text = 0, 1, ""
        if waiting and waiting[0].progress:
            done, total, text = *waiting[0].progress, "%v of %m slices"
        elif waiting and waiting[0] in rows:
            done, total, text = rows.index(waiting[0]), len(rows), "%v of %m segments"
        elif waiting:
            total = 0  # Qt's sign of work of unknown length.
        self._progress.setRange(0, total)
        self._progress.setValue(done)
        self._progress.setFormat(text)
        self._progress.setVisible(bool(waiting))
        self._cancel.setEnabled(bool(waiting))

    def _can_ask(self) -> bool:
        return bool(self._question.text) and not self._subject.obstacle

    def _ask(self) -> None:
        self._subject.refresh()
        self._drop_what_was_left_behind()
        is_under_way = self._inquiry and not self._inquiry.is_done and self._inquiry.is_current
        if self._can_ask() and not is_under_way:
            self._submit(live=False)
        self._refresh()

    def _submit(self, live: bool) -> None:
        self._live_question = self._question.text
        self._replace_inquiry(
            self._logic.ask(self._question.text, self._subject.volume, self._subject.region, live)
        )
        self._must_jump = not live  # The views must not move under the brush.

    def _start_live(self, checked: bool) -> None:
        if checked:
            self._live_question = self._question.text

    def _all_segments(self) -> list[Segment]:
        segmentation = selection.edited_segmentation(self._scene)
        return Segment.all_in(segmentation) if segmentation else []

    def _ask_every_segment(self) -> None:
        self._subject.refresh()
        if volume := self._subject.volume:
            self._replace_rows(
                [self._logic.ask(self._question.text, volume, each) for each in self._all_segments()]
            )
        self._refresh()

    def _open_row(self, inquiry: Inquiry) -> None:
        if isinstance(inquiry.region, Segment) and inquiry.region.stamp() is not None:
            selection.select(inquiry.region)
            self._subject.follow_editor()
            if inquiry.answer:
                self._replace_inquiry(inquiry)
                self._must_jump = True
            self._refresh()

    def _replace_inquiry(self, inquiry: Inquiry | None) -> None:
        if self._inquiry:
            self._inquiry.cancel()
        self._inquiry = inquiry

    def _replace_rows(self, inquiries: list[Inquiry]) -> None:
        for inquiry in self._segments.inquiries:
            inquiry.cancel()
        self._segments.inquiries = inquiries

    def _cancel_all(self) -> None:
        self._logic.cancel()
        self._refresh()

    def _new_region(self) -> None:
        if volume := selection.volume_in_view(self._scene):
            selection.new_region(volume)
            self._subject.follow_editor()
            self._editor.set_open(True)
            self._desktop.start_painting()
            self._refresh()

    def _clear(self) -> None:
        self._replace_inquiry(None)
        self._replace_rows([])
        self._question.clear()
        self._training.clear()
        self._live_question = ""
        self._refresh()
