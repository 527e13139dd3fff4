"""A first run of the installed module, in a process of its own: desktop.py MODULE_FOLDER USER_FOLDER

The scene, panel, installer, pip and worker are real. What only the desktop application has is stood in for.
"""

import os
import shutil
import sys
import sysconfig
import types
import unittest
from pathlib import Path

import slicer
from Qt import QtCore, QtWidgets

from tests.extension.application import Application

MODULE_FOLDER, USER_FOLDER = map(Path, sys.argv[1:])
QT = QtWidgets.QApplication([])


class Base:
    def __init__(self, parent=None):
        self.parent = parent
        self.layout = parent.layout() if isinstance(parent, QtWidgets.QWidget) else None

    def setup(self):
        pass


class Test(unittest.TestCase):
    def delayDisplay(self, message):
        print(message)


class Editor(QtWidgets.QWidget):
    effect = None
    has_shortcuts = False

    def setActiveEffectByName(self, name):
        self.effect = name

    def installKeyboardShortcuts(self):
        self.has_shortcuts = True

    def updateWidgetFromMRML(self):
        pass


class EditorModule:
    def __init__(self):
        self.page, self.editor = QtWidgets.QWidget(), Editor()
        self.layout = QtWidgets.QVBoxLayout(self.page)
        self.layout.addWidget(self.editor)

    def selectParameterNode(self):
        pass

    def exit(self):
        self.editor.effect, self.editor.has_shortcuts = None, False


def stand_in_for_the_desktop(scene, editor_module):
    bases = sys.modules["slicer.ScriptedLoadableModule"] = types.ModuleType("ScriptedLoadableModule")
    bases.ScriptedLoadableModule = bases.ScriptedLoadableModuleWidget = bases.ScriptedLoadableModuleLogic = (
        Base
    )
    bases.ScriptedLoadableModuleTest = Test
    slicer.mrmlScene = scene
    slicer.util.startupEnvironment = lambda: dict(os.environ)
    slicer.util.getModuleWidget = {"SegmentEditor": editor_module}.get
    slicer.util.confirmOkCancelDisplay = lambda _: True

    shutil.which = {"PythonSlicer": sys.executable}.get
    Path.home = lambda: USER_FOLDER
    QtCore.QSettings.setDefaultFormat(QtCore.QSettings.IniFormat)
    QtCore.QSettings.setPath(QtCore.QSettings.IniFormat, QtCore.QSettings.UserScope, str(USER_FOLDER))


def main():
    application, editor_module = Application(), EditorModule()
    stand_in_for_the_desktop(application.scene, editor_module)
    sys.path.insert(0, str(MODULE_FOLDER))
    import LocVQA

    assert Path(sys.modules["LocVQALib"].__file__).is_relative_to(MODULE_FOLDER)
    LocVQA.LocVQA(types.SimpleNamespace())
    LocVQA.LocVQATest().runTest()
    page = QtWidgets.QWidget()
    QtWidgets.QVBoxLayout(page)
    widget = LocVQA.LocVQAWidget(page)
    widget.setup()
    widget.enter()

    page.findChild(QtWidgets.QWidget, "install").click()
    while not widget.logic.installation.is_done:
        widget.logic.poll()
    assert not widget.logic.installation.problem, widget.logic.installation.problem
    # The wheels that were installed are empty, so the engine borrows this environment's libraries.
    [folder] = (USER_FOLDER / ".locvqa").iterdir()
    (folder / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    widget.logic.worker.stop()
    LocVQA.LocVQATest().runTest()

    application.show(application.scene.GetFirstNodeByName("Phantom"))
    widget.logic.poll()
    page.findChild(QtWidgets.QWidget, "newRegion").click()
    editor = editor_module.editor
    assert page.isAncestorOf(editor) and (editor.effect, editor.has_shortcuts) == ("Paint", True)
    widget.cleanup()
    assert editor.parent() is editor_module.page and (editor.effect, editor.has_shortcuts) == (None, False)
    assert not {"locvqa_core", "torch", "SimpleITK"} & set(sys.modules)


if __name__ == "__main__":
    main()
