"""What a question is about: the volume in view, and a region of it."""

from collections.abc import Callable
from typing import Any

from LocVQALib.panel.widgets import Choice, button, form, label, row
from LocVQALib.scene import selection
from LocVQALib.scene.nodes import Node
from LocVQALib.scene.regions import Region

SELECTED_SEGMENT = "selected segment"


class SubjectChooser:
    """`obstacle` says why nothing can be asked. Without one, `region` None is the whole volume."""

    def __init__(self, scene: Any, new_region: Callable[[], None]) -> None:
        self._scene = scene
        self.volume: Node | None = None
        self.region: Region | None = None
        self.obstacle = ""
        self._volume_name = label("volume")
        self._choice = Choice("region")
        self._new = button("newRegion", "New region", new_region, "Add a segment and start painting it")
        region = row(self._choice.widget, self._new, stretch=self._choice.widget)
        self.widget = form({"Volume": self._volume_name, "Region": region})

    def follow_editor(self) -> None:
        self._choice.widget.setCurrentIndex(0)

    def refresh(self) -> None:
        self.volume = selection.volume_in_view(self._scene)
        segment = selection.selected_segment(self._scene)
        self._volume_name.setText(self.volume.GetName() if self.volume else "None in view")
        self._new.setEnabled(self.volume is not None)
        self._choice.offer(
            [
                (f"Selected segment: {segment.name if segment else 'none'}", SELECTED_SEGMENT),
                ("Whole volume", None),
                *(
                    (f"{each.node.GetTypeDisplayName()}: {each.name}", each)
                    for each in selection.markups(self._scene)
                ),
            ]
        )
        follows_editor = self._choice.value == SELECTED_SEGMENT
        self.region = segment if follows_editor else self._choice.value
        if self.volume is None:
            self.obstacle = "Load a scan and show it in a slice view."
        elif follows_editor and segment is None:
            self.obstacle = "Click New region and paint, or choose another region above."
        else:
            self.obstacle = ""
