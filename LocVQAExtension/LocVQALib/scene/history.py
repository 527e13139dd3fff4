"""Past questions and answers, kept in the scene so that they are saved with it."""

import csv
import json
import uuid
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path
from typing import Any

from LocVQALib.scene.nodes import Node, Stamp, nodes_of

MODULE = "LocVQA.History"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Entry:
    """`voxels` is the region's size when it was asked about."""

    time: str
    volume: str
    region: str
    voxels: int
    question: str
    understood_as: str | None
    status: str
    answer: str | None
    probability: float | None
    value: float | None
    unit: str | None
    reason: str | None
    detail: str | None
    model: str | None


class History:
    """One parameter of ASCII JSON for each entry: a table node would mangle quotes, tabs and newlines."""

    def __init__(self, scene: Any) -> None:
        self._scene = scene

    def add(self, entry: Entry, replacing: str | None = None) -> str:
        """Returns the entry's key, by which a later one can replace it."""
        node = next(iter(self._nodes()), None) or self._create()
        key = replacing or uuid.uuid4().hex
        node.SetParameter(key, json.dumps(asdict(entry)))
        return key

    def entries(self) -> list[Entry]:
        """Oldest first. Importing a scene adds its history to this one's."""
        stored = {key: node.GetParameter(key) for node in self._nodes() for key in node.GetParameterNames()}
        return sorted(map(_entry, stored.values()), key=lambda entry: entry.time)

    def stamp(self) -> Stamp:
        return tuple(node.GetMTime() for node in self._nodes())

    def export_csv(self, path: str | Path) -> None:
        path = Path(path)
        partial = path.with_name(f".partial-{path.name}")
        try:
            # Excel reads UTF-8 only after a byte order mark.
            with partial.open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(field.name for field in fields(Entry))
                writer.writerows(map(_as_text, astuple(entry)) for entry in self.entries())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _nodes(self) -> list[Node]:
        found = nodes_of(self._scene, "vtkMRMLScriptedModuleNode")
        return [node for node in found if node.GetModuleName() == MODULE]

    def _create(self) -> Node:
        node = self._scene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", "LocVQA history")
        node.SetModuleName(MODULE)
        return node


def _entry(text: str) -> Entry:
    """Fields that a later release has added are passed over."""
    stored = json.loads(text)
    return Entry(*(stored[field.name] for field in fields(Entry)))


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
