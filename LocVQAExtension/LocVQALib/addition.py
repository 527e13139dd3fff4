"""One volume and its segments on their way into a training folder."""

from pathlib import Path

import numpy as np

from LocVQALib.engine.child import Message
from LocVQALib.engine.worker import Worker
from LocVQALib.errors import EmptySegment, InputError
from LocVQALib.host import Host
from LocVQALib.scene.masks import Mask, finish
from LocVQALib.scene.nodes import Node
from LocVQALib.scene.patients import patient_of, require_made_for
from LocVQALib.scene.regions import Segment
from LocVQALib.scene.volumes import describe, voxels_of

MAX_OFF_VOLUME = 0.1


class Addition:
    """The scene is read at once, and the engine writes it. It ends with an `outcome` or a `problem`."""

    def __init__(
        self,
        host: Host,
        worker: Worker,
        folder: Path,
        volume: Node,
        segmentation: Node,
        *,
        patient: str = "",
        empty_is_absent: bool = False,
        some_slices_only: bool = False,
    ) -> None:
        self.outcome = self.problem = ""
        voxels_of(volume)  # Refuses an unusable volume before its grid is needed.
        require_made_for(segmentation, volume)
        drawn, empty = _masks(volume, segmentation)
        self._said = _listed("Added", [name for name, _ in drawn])
        self._said += _listed("Absent" if empty_is_absent else "Empty, so unknown", empty)
        worker.request(
            "add",
            volume,
            np.concatenate([mask.crop.ravel() for _, mask in drawn]) if drawn else None,
            self._receive,
            description=describe(volume, host.dicom_file),
            folder=str(folder),
            regions=[
                {"name": name, "offset_zyx": mask.offset_zyx.tolist(), "shape": mask.crop.shape}
                for name, mask in drawn
            ],
            absent=empty if empty_is_absent else [],
            patient=patient_of(volume) or patient.strip(),
            some_slices_only=some_slices_only,
        )

    @property
    def is_done(self) -> bool:
        return bool(self.outcome or self.problem)

    def _receive(self, message: Message) -> None:
        if message["op"] == "added":
            self.outcome = f"{self._said}Scans in the folder: {message['scans']}."
        else:
            self.problem = message["message"]


def _masks(volume: Node, segmentation: Node) -> tuple[list[tuple[str, Mask]], list[str]]:
    drawn, empty = [], []
    for segment in Segment.all_in(segmentation):
        try:
            mask = finish(segment.mask(volume))
        except EmptySegment:
            empty.append(segment.name)
            continue
        if mask.fraction_off_scan > MAX_OFF_VOLUME:
            raise InputError(
                f"Part of '{segment.name}' lies outside the volume. Check that it was drawn on it."
            )
        drawn.append((segment.name, mask))
    return drawn, empty


def _listed(heading: str, names: list[str]) -> str:
    return f"{heading}: {', '.join(names)}. " if names else ""
