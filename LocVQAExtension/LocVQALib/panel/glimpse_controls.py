"""Choosing how the shown answer's glimpses lie over the scan."""

from LocVQALib.binding import Qt, QtWidgets
from LocVQALib.errors import InputError
from LocVQALib.inquiry import Inquiry
from LocVQALib.logic import Logic
from LocVQALib.panel.widgets import Choice, button, check_box, column, label, named, row, show_text


class GlimpseControls:
    def __init__(self, logic: Logic) -> None:
        self._logic = logic
        self._inquiry: Inquiry | None = None
        self._is_showing = False
        self._visible = check_box("showGlimpse", "Glimpse", True, "Show where the model sees the structure")
        self._which = Choice("glimpse")
        self._which.widget.activated.connect(lambda *_: self.jump())
        self._extent = Choice("extent")
        self._extent.offer([("Region only", True), ("Whole slices", False)])
        opacity = named("opacity", QtWidgets.QSlider())
        opacity.setOrientation(Qt.Horizontal)
        opacity.setRange(0, 100)
        opacity.setValue(round(logic.overlay.opacity * 100))
        opacity.valueChanged.connect(lambda percent: setattr(logic.overlay, "opacity", percent / 100))
        jump = button(
            "jump", "Go to evidence", self.jump, "Move the views to the region's strongest evidence"
        )
        self._problem = label("glimpseProblem")
        self.widget = column(
            row(self._visible, self._which.widget, self._extent.widget, stretch=self._which.widget),
            row(QtWidgets.QLabel("Opacity"), opacity, jump, stretch=opacity),
            self._problem,
        )

    def follow(self, inquiry: Inquiry | None) -> None:
        answer = inquiry.answer if inquiry else None
        names = [glimpse.name for glimpse in answer.glimpses] if answer else []
        self._inquiry = inquiry if names else None
        self._which.offer([(name, index) for index, name in enumerate(names)])
        self.widget.setEnabled(bool(names))
        problem = self._logic.showing.problem if self._logic.showing else ""
        if self._inquiry and self._visible.property("checked"):
            self._is_showing = True
            try:
                self._logic.show(self._inquiry, self._which.value, self._extent.value)
            except InputError as error:
                problem = str(error)
        elif self._is_showing:  # A glimpse that a script has put up is left alone.
            self._is_showing = False
            self._logic.hide()
        show_text(self._problem, problem)

    def jump(self) -> None:
        if self._inquiry and self._inquiry.answer:
            self._logic.jump(self._inquiry, self._which.value)
