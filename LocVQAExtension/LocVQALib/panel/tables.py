"""The answers for every segment, and the history."""

from collections.abc import Callable
from datetime import datetime

from LocVQALib.answer import probability_text
from LocVQALib.binding import QtWidgets, chosen_path
from LocVQALib.inquiry import Inquiry
from LocVQALib.panel.widgets import Table, button, column, label, row, show_text
from LocVQALib.scene.history import Entry, History
from LocVQALib.scene.nodes import Stamp

HISTORY_ROWS = 50


class SegmentTable:
    def __init__(self, on_click: Callable[[Inquiry], None]) -> None:
        self.inquiries: list[Inquiry] = []
        self._table = Table("segments", ["Segment", "Status", "Answer", "Probability", "Reason and detail"])
        self.widget = self._table.widget
        self.widget.cellClicked.connect(lambda number, _: self._click(number, on_click))

    def refresh(self) -> None:
        self._table.fill([_segment_cells(inquiry) for inquiry in self.inquiries])
        self.widget.setVisible(bool(self.inquiries))

    def _click(self, number: int, on_click: Callable[[Inquiry], None]) -> None:
        if number < len(self.inquiries):
            on_click(self.inquiries[number])


def _segment_cells(inquiry: Inquiry) -> tuple[str, ...]:
    if (answer := inquiry.answer) is None:
        problem = inquiry.problem
        return inquiry.region_name, "no answer" if problem else "waiting", "", "", problem or ""
    more = " ".join(filter(None, [answer.reason, answer.full_detail]))
    return inquiry.region_name, answer.status, answer.text or "", answer.probability_text, more


class HistoryTable:
    def __init__(self, history: History) -> None:
        self._history = history
        self._stamp: Stamp = None
        headings = ["Region", "Question", "Status", "Answer", "Probability", "Volume", "Time", "Reason"]
        self._table = Table("history", headings)
        self._note = label("historyNote")
        self._export = button("export", "Export CSV…", self._choose_file)
        self.widget = column(self._table.widget, row(self._note, self._export, stretch=self._note))

    def refresh(self) -> None:
        stamp = self._history.stamp(), self.widget.property("visible")
        if stamp == self._stamp:
            return
        self._stamp = stamp
        entries = self._history.entries() if stamp[1] else []
        self._table.fill([_history_cells(entry) for entry in entries[::-1][:HISTORY_ROWS]])
        self._export.setEnabled(bool(entries))
        latest = f"The latest {HISTORY_ROWS} of {len(entries)}. " if len(entries) > HISTORY_ROWS else ""
        show_text(self._note, f"{latest}Each answer is for its region as it was then.")

    def _choose_file(self) -> None:
        chosen = QtWidgets.QFileDialog.getSaveFileName(
            self.widget, "Export history", "answers.csv", "CSV (*.csv)"
        )
        if path := chosen_path(chosen):
            try:
                self._history.export_csv(path)
                show_text(self._note, f"Exported to {path}")
            except OSError as error:
                show_text(self._note, f"{path} cannot be written ({error.strerror}). Choose another file.")


def _history_cells(entry: Entry) -> tuple[str, ...]:
    time = datetime.fromisoformat(entry.time).astimezone().strftime("%Y-%m-%d %H:%M")
    probability = probability_text(entry.probability, entry.answer)
    answer, reason = entry.answer or "", entry.reason or ""
    return entry.region, entry.question, entry.status, answer, probability, entry.volume, time, reason
