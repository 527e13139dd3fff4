"""The real panel in an offscreen window, driven as a user drives it."""

# mypy: allow-untyped-defs

import os
import sys
import time
from pathlib import Path

from LocVQALib.engine.settings import Settings
from LocVQALib.host import Host
from LocVQALib.logic import Logic
from LocVQALib.panel.panel import Desktop, Panel
from PySide6.QtTest import QTest
from Qt import QtCore, QtWidgets

ROOT = Path(__file__).parents[2]
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
QT = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])


def host_in(folder, scene, python=sys.executable, environment=None, model=""):
    """`python` "" is a first run."""
    settings = QtCore.QSettings(str(folder / "settings.ini"), QtCore.QSettings.IniFormat)
    host = Host(
        scene, settings, sys.executable, environment or dict(os.environ), folder / "home", lambda _: ""
    )
    Settings(python=python, model=model).save(host)
    return host


def run_events(milliseconds):
    loop = QtCore.QEventLoop()
    QtCore.QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The panel never reached the awaited state.")
        run_events(2)


class Workbench:
    def __init__(self, application, logic):
        self.application, self.logic = application, logic
        self.paint_starts, self.consents_asked, self.consent = 0, [], True
        self.panel = Panel(logic, Desktop(QtWidgets.QWidget(), self._start_painting, self._confirm))
        self.panel.widget.resize(460, 640)
        self.panel.widget.show()
        self.panel.enter()

    @classmethod
    def start(cls, application, folder, **host_options):
        return cls(application, Logic(host_in(folder, application.scene, **host_options)))

    def close(self):
        self.panel.close()
        self.panel.widget.close()

    def __getitem__(self, name):
        widget = self.panel.widget.findChild(QtWidgets.QWidget, name)
        assert widget is not None, name
        return widget

    def text(self, name):
        """What the user can read there."""
        return self[name].text() if self[name].isVisible() else ""

    def cells(self, name):
        table = self[name]
        return [
            [table.item(r, c).text() for c in range(table.columnCount())] for r in range(table.rowCount())
        ]

    def poll(self):
        """One tick of the timer."""
        self.logic.poll()
        QT.processEvents()

    def click(self, name):
        self.poll()
        assert self[name].isEnabled() and self[name].isVisible(), name
        self[name].click()
        self.poll()

    def choose(self, name, text):
        self.poll()
        index = self[name].findText(text)
        assert index >= 0, text
        self[name].setCurrentIndex(index)
        self[name].activated.emit(index)
        self.poll()

    def press_enter(self):
        QTest.keyClick(self["question"], QtCore.Qt.Key_Return)

    def draw(self, volume, mask_zyx):
        self.click("newRegion")
        self.application.paint(volume, mask_zyx)

    def ask(self, question):
        self["question"].setText(question)
        self.click("ask")
        return self.outcome()

    def outcome(self):
        self.poll()
        wait_until(lambda: not self["cancel"].isEnabled())
        self.poll()
        return self.text("answer") or self.text("message")

    def glimpse(self):
        wait_until(lambda: self.logic.overlay.node)
        return self.logic.overlay.node

    def _start_painting(self):
        self.paint_starts += 1

    def _confirm(self, text):
        self.consents_asked.append(text)
        return self.consent
