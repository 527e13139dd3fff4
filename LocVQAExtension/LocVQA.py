"""The scripted module: the calls that exist only in the desktop application, and nothing else."""

from typing import Any

import slicer
from LocVQALib import self_test
from LocVQALib.host import Host
from LocVQALib.logic import Logic
from LocVQALib.panel.panel import Desktop, Panel
from LocVQALib.panel.widgets import column
from LocVQALib.scene.overlay import restore_foregrounds
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)


class LocVQA(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        parent.title = "LocVQA"
        parent.categories = ["Quantification"]
        parent.dependencies = ["Colors", "Markups", "SegmentEditor", "Segmentations"]
        parent.contributors = ["LocVQA contributors"]
        parent.helpText = (
            "Draw a region on a scan and ask about it, such as <i>Is there liver in this region?</i> or "
            "<i>What is its volume?</i> The answer comes with a probability and an overlay of where the "
            "model sees the structure. Images stay on this computer."
        )
        parent.acknowledgementText = "Each model's card credits the data that it was trained on."
        # A scene that was saved under a glimpse needs its foreground back, even with the module closed.
        scene = slicer.mrmlScene
        scene.AddObserver(scene.EndImportEvent, lambda caller, _: restore_foregrounds(caller))


class LocVQALogic(Logic, ScriptedLoadableModuleLogic):
    def __init__(self) -> None:
        ScriptedLoadableModuleLogic.__init__(self)
        Logic.__init__(self, Host.of_desktop())


class LocVQAWidget(ScriptedLoadableModuleWidget):
    """While it is open it borrows the Segment Editor module's editor.

    A second one on the same parameter node would activate every effect twice, with its own undo history.
    """

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        self.logic = LocVQALogic()
        self._editor_slot = column()
        self._lender: Any = None
        desktop = Desktop(self._editor_slot, self._start_painting, slicer.util.confirmOkCancelDisplay)
        self.panel = Panel(self.logic, desktop)
        self.layout.addWidget(self.panel.widget)
        scene = slicer.mrmlScene
        events = (scene.EndCloseEvent, scene.EndImportEvent)
        self._observers = [scene.AddObserver(event, lambda *_: self._connect_editor()) for event in events]

    def enter(self) -> None:
        self._lender = slicer.util.getModuleWidget("SegmentEditor")
        self._editor_slot.layout().addWidget(self._lender.editor)
        self._lender.editor.installKeyboardShortcuts()
        self._connect_editor()
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()
        if lender := self._lender:
            self._lender = None
            lender.exit()
            lender.layout.addWidget(lender.editor)

    def cleanup(self) -> None:
        self.exit()
        self.panel.close()
        self.logic.close()
        for observer in self._observers:
            slicer.mrmlScene.RemoveObserver(observer)

    def _connect_editor(self) -> None:
        if self._lender:
            self._lender.selectParameterNode()
            self._lender.editor.updateWidgetFromMRML()

    def _start_painting(self) -> None:
        self._lender.editor.setActiveEffectByName("Paint")


class LocVQATest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def runTest(self) -> None:
        self.setUp()
        self.test_phantom()

    def test_phantom(self) -> None:
        logic = LocVQALogic()
        try:
            self.delayDisplay(self_test.check(self, logic))
        finally:
            logic.close()
