"""Small widgets, made in the ways that PythonQt and PySide share."""

import html
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from LocVQALib.binding import Qt, QtWidgets

Widget = Any


def label(name: str, text: str = "", style: str = "") -> Widget:
    """Plain, wrapping and selectable: names and questions are never read as markup."""
    widget = named(name, QtWidgets.QLabel())
    widget.setTextFormat(Qt.PlainText)
    widget.setWordWrap(True)
    widget.setTextInteractionFlags(Qt.TextSelectableByMouse)
    widget.setMinimumWidth(1)  # A long name must not widen the panel.
    widget.setStyleSheet(style)
    widget.setText(text)
    return widget


def show_text(widget: Widget, text: str | None) -> None:
    widget.setText(text or "")
    widget.setVisible(bool(text))


def line_edit(name: str, placeholder: str) -> Widget:
    widget = named(name, QtWidgets.QLineEdit())
    widget.setPlaceholderText(placeholder)
    return widget


def button(name: str, text: str, action: Callable[[], object], tip: str = "") -> Widget:
    widget = named(name, QtWidgets.QPushButton(text))
    widget.setToolTip(tip)
    widget.clicked.connect(lambda *_: action())
    return widget


def check_box(name: str, text: str, checked: bool, tip: str = "") -> Widget:
    widget = named(name, QtWidgets.QCheckBox(text))
    widget.setChecked(checked)
    widget.setToolTip(tip)
    return widget


def named(name: str, widget: Widget) -> Widget:
    widget.setObjectName(name)
    return widget


def row(*widgets: Widget, stretch: Widget | None = None) -> Widget:
    return _box(QtWidgets.QHBoxLayout, widgets, stretch)


def column(*widgets: Widget) -> Widget:
    return _box(QtWidgets.QVBoxLayout, widgets, None)


def form(rows: Mapping[str, Widget]) -> Widget:
    box = QtWidgets.QWidget()
    layout = QtWidgets.QFormLayout(box)
    layout.setContentsMargins(0, 0, 0, 0)
    # macOS's style would leave each field at its smallest width.
    layout.setFieldGrowthPolicy(QtWidgets.QFormLayout.AllNonFixedFieldsGrow)
    for title, widget in rows.items():
        layout.addRow(title, widget)
    return box


def _box(layout_class: Any, widgets: Sequence[Widget], stretch: Widget | None) -> Widget:
    box = QtWidgets.QWidget()
    layout = layout_class(box)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretch))
    return box


class PathField:
    """A path that is typed, pasted or chosen."""

    def __init__(self, name: str, title: str, placeholder: str, is_folder: bool = True) -> None:
        self.title, self._is_folder = title, is_folder
        self._edit = line_edit(name, placeholder)
        self.widget = row(self._edit, button(f"{name}Browse", "Choose…", self._browse), stretch=self._edit)

    @property
    def path(self) -> str:
        text = self._edit.property("text").strip().strip('"')  # Windows' "Copy as path" adds quotes.
        return text and os.path.expanduser(text)  # noqa: PTH111 (Path's raises on a half-typed "~name")

    @path.setter
    def path(self, path: str) -> None:
        self._edit.setText(path)

    def _browse(self) -> None:
        kinds = QtWidgets.QFileDialog
        dialog = QtWidgets.QFileDialog(self.widget, self.title)
        dialog.setFileMode(kinds.Directory if self._is_folder else kinds.ExistingFile)
        dialog.setOption(kinds.ShowDirsOnly, self._is_folder)
        # A virtual environment's Python is a link to one that lacks its packages.
        dialog.setOption(kinds.DontResolveSymlinks, True)
        if dialog.exec_():
            self.path = dialog.selectedFiles()[0]
        dialog.deleteLater()


class Choice:
    """A combo box of values."""

    def __init__(self, name: str) -> None:
        self.widget = named(name, QtWidgets.QComboBox())
        self.widget.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.widget.setMinimumContentsLength(12)
        self._items: list[tuple[str, Any]] = []

    @property
    def value(self) -> Any:
        return self._items[self.widget.property("currentIndex")][1] if self._items else None

    def offer(self, items: list[tuple[str, Any]]) -> None:
        """Set the (text, value) pairs, keeping the chosen value if it is still among them."""
        values = [value for _, value in items]
        if values != [value for _, value in self._items]:
            kept = values.index(self.value) if self._items and self.value in values else 0
            self._items = items
            self.widget.clear()
            self.widget.addItems([text for text, _ in items])
            self.widget.setCurrentIndex(kept)
        elif items != self._items:
            self._items = items
            for index, (text, _) in enumerate(items):
                self.widget.setItemText(index, text)


class Section:
    """A heading that folds its content away."""

    def __init__(self, name: str, title: str, content: Widget) -> None:
        self._heading = named(name, QtWidgets.QToolButton())
        self._heading.setText(title)
        self._heading.setCheckable(True)
        self._heading.setToolButtonStyle(Qt.ToolButtonTextBesideIcon)
        self._heading.setStyleSheet("QToolButton { border: none; font-weight: bold; }")
        self._heading.toggled.connect(lambda checked: self.set_open(checked))
        self._content = content
        self.widget = column(self._heading, content)
        self.set_open(False)

    def set_open(self, is_open: bool) -> None:
        self._heading.setChecked(is_open)
        self._heading.setArrowType(Qt.DownArrow if is_open else Qt.RightArrow)
        self._content.setVisible(is_open)


class Table:
    """Read-only rows of text. Only the cells that differ are touched."""

    def __init__(self, name: str, headings: Sequence[str]) -> None:
        self.widget = named(name, QtWidgets.QTableWidget())
        self.widget.setColumnCount(len(headings))
        self.widget.setHorizontalHeaderLabels(list(headings))
        self.widget.setEditTriggers(QtWidgets.QAbstractItemView.NoEditTriggers)
        self.widget.setSelectionBehavior(QtWidgets.QAbstractItemView.SelectRows)
        self.widget.setWordWrap(False)
        self.widget.setFixedHeight(170)
        self.widget.verticalHeader().hide()
        self.widget.horizontalHeader().setStretchLastSection(True)
        self.widget.horizontalHeader().setMaximumSectionSize(220)
        self._rows: list[tuple[str, ...]] = []

    def fill(self, rows: list[tuple[str, ...]]) -> None:
        if rows == self._rows:
            return
        self.widget.setRowCount(len(rows))
        for number, cells in enumerate(rows):
            if self._rows[number : number + 1] != [cells]:
                for position, text in enumerate(cells):
                    item = QtWidgets.QTableWidgetItem(text)
                    item.setToolTip(f"<p>{html.escape(text)}</p>" if text else "")
                    self.widget.setItem(number, position, item)
        self._rows = rows
        self.widget.resizeColumnsToContents()
