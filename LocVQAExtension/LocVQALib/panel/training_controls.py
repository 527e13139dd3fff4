"""Collecting labelled scans, training on them, and switching to the result."""

import textwrap
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from LocVQALib.addition import Addition
from LocVQALib.binding import QtWidgets
from LocVQALib.engine.settings import GROUP, Settings
from LocVQALib.errors import InputError
from LocVQALib.logic import Logic
from LocVQALib.panel.widgets import (
    Choice,
    PathField,
    Section,
    button,
    check_box,
    column,
    form,
    label,
    line_edit,
    named,
    row,
    show_text,
)

FOLDER_KEY = f"{GROUP}/training_folder"
REPORT_COLUMNS = 52


class TrainingControls:
    def __init__(self, logic: Logic) -> None:
        self._logic = logic
        self._addition: Addition | None = None
        self._refusal = self._printed = ""
        self._folder = PathField("trainingFolder", "Folder", "An empty folder, to begin with")
        self._folder.path = logic.host.settings.value(FOLDER_KEY) or ""
        self._patient = line_edit("patient", "From DICOM; else a code, if there are several scans")
        self._absent = check_box("emptyIsAbsent", "This scan lacks what its empty segments name", False)
        self._partial = check_box("someSlicesOnly", "Only some slices are drawn", False)
        self._add = button("addCase", "Add this volume and its segments", lambda: self._try(self._add_case))
        self._added = label("added")
        self._minutes = named("minutes", QtWidgets.QDoubleSpinBox())
        self._minutes.setDecimals(1)
        self._minutes.setRange(0.1, 6000)
        self._minutes.setValue(15)
        self._minutes.setSuffix(" min")
        self._base = Choice("startFrom")
        self._train = button("train", "Train", lambda: self._try(self._start))
        self._progress = named("trainingProgress", QtWidgets.QProgressBar())
        self._running = row(self._progress, button("stopTraining", "Stop", self._stop))
        self._problem = label("trainingProblem", style="font-weight: bold;")
        self._report = named("trainingReport", QtWidgets.QPlainTextEdit())
        self._report.setReadOnly(True)
        self._report.setLineWrapMode(QtWidgets.QPlainTextEdit.NoWrap)
        self._report.setStyleSheet("font-family: Consolas, Menlo, 'DejaVu Sans Mono', monospace;")
        self._report.setFixedHeight(200)
        self._use = button("useModel", "Use the new model", self._use_model)
        about = form({self._folder.title: self._folder.widget, "Patient": self._patient})
        adding = column(about, self._absent, self._partial, self._add, self._added)
        starting = row(self._base.widget, self._minutes, self._train, stretch=self._base.widget)
        content = column(adding, starting, self._running, self._problem, self._report, self._use)
        self.widget = Section("trainingSection", "Teach it your own findings", content).widget

    def refresh(self) -> None:
        addition, training, about = self._addition, self._logic.training, self._logic.worker.about
        is_adding, is_training = (bool(each and not each.is_done) for each in (addition, training))
        has_folder = bool(self._folder.path)
        self._add.setEnabled(has_folder and not is_adding and not is_training)
        self._train.setEnabled(has_folder and not is_adding and not is_training)
        show_text(self._added, "Adding…" if is_adding else addition.outcome if addition else None)
        in_use = self._logic.worker.settings.model
        if about:
            self._base.offer([("A new model", None), *((f"Extend {n}", in_use or n) for n in about.models)])
        self._running.setVisible(is_training)
        problems = [self._refusal, *(each.problem for each in (addition, training) if each)]
        show_text(self._problem, next(filter(None, problems), None))
        new_model = str(training.model) if training and training.is_done and not training.problem else None
        self._use.setVisible(new_model not in (None, in_use))
        self._show_printed(training.printed if training else "")
        if training and is_training:
            self._progress.setValue(training.percent)
            self._progress.setFormat(f"{training.stage}: %p%")

    def clear(self) -> None:
        """What was said of one scan must not pass to the next."""
        self._patient.setText("")
        self._absent.setChecked(False)

    def _show_printed(self, text: str) -> None:
        self._report.setVisible(bool(text))
        if text != self._printed:
            self._printed = text
            self._report.setPlainText("")
            self._report.appendPlainText("\n".join(map(_fitted, filter(str.strip, text.splitlines()))))

    def _try(self, action: Callable[[Path], None]) -> None:
        self._refusal, self._addition = "", None
        folder = self._folder.path
        try:
            if not Path(folder).is_absolute():  # It would lie wherever Slicer happened to be started.
                raise InputError("Type the folder's full path, or click Choose.")
            self._logic.host.settings.setValue(FOLDER_KEY, folder)
            action(Path(folder))
        except InputError as error:
            self._refusal = str(error)
        self.refresh()

    def _add_case(self, folder: Path) -> None:
        self._addition = self._logic.add_case(
            folder,
            patient=self._patient.property("text"),
            empty_is_absent=self._absent.property("checked"),
            some_slices_only=self._partial.property("checked"),
        )
        self.clear()

    def _start(self, folder: Path) -> None:
        self._logic.train(folder, self._minutes.property("value"), self._base.value)

    def _stop(self) -> None:
        if self._logic.training:
            self._logic.training.stop()

    def _use_model(self) -> None:
        if training := self._logic.training:
            self._logic.configure(replace(Settings.load(self._logic.host), model=str(training.model)))


def _fitted(line: str) -> str:
    """Sentences are wrapped. The rows of a table, which are indented, are not."""
    if line.startswith(" "):
        return line.rstrip()
    return textwrap.fill(
        line, REPORT_COLUMNS, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
