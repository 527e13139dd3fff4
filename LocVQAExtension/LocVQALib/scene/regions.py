"""The things in a scene that can be asked about: a segment, a markups ROI, a closed curve."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import slicer
from vtk import vtkMatrix4x4

from LocVQALib.errors import EmptySegment, InputError
from LocVQALib.scene.curves import enclosed
from LocVQALib.scene.mapping import Mapping
from LocVQALib.scene.masks import Mask, Steps, fraction_off_grid, place, tight_mask, touched
from LocVQALib.scene.nodes import Node, Stamp, ijk_to_ras, is_in_scene, transforms_stamp
from LocVQALib.scene.patients import require_same_patient
from LocVQALib.scene.surfaces import filled, surface_of
from LocVQALib.scene.volumes import array_of, has_voxels

LABELMAP = "Binary labelmap"
# A voxel centre exactly on a segment's border falls the way it does when the engine reads the saved files.
TIE_BREAK_RAS = np.array([-1.0, -1.3, 1.7]) * 1e-3
BOX_CELLS = 48  # To a side, for estimating how much of an ROI lies off the volume.
MARKUP_CLASSES = ("vtkMRMLMarkupsROINode", "vtkMRMLMarkupsClosedCurveNode")


@dataclass(frozen=True)
class Segment:
    node: Node
    segment_id: str

    @classmethod
    def named(cls, segmentation: Node, name: str) -> "Segment":
        found = [segment for segment in cls.all_in(segmentation) if segment.name == name]
        if len(found) != 1:
            names = ", ".join(segment.name for segment in cls.all_in(segmentation))
            raise InputError(f"{len(found)} segments are named '{name}'. Give one name out of: {names}.")
        return found[0]

    @classmethod
    def all_in(cls, segmentation: Node) -> list["Segment"]:
        return [
            cls(segmentation, segment_id) for segment_id in segmentation.GetSegmentation().GetSegmentIDs()
        ]

    @property
    def name(self) -> str:
        return self._segment.GetName() if self._segment else self.segment_id

    def stamp(self) -> Stamp:
        if not (self._segment and is_in_scene(self.node)):
            return None
        source = self._segment.GetRepresentation(self.node.GetSegmentation().GetSourceRepresentationName())
        content = source.GetMTime() if source else 0, self._segment.GetLabelValue()
        return self.name, content, transforms_stamp(self.node)  # A question can refer to the name.

    def mask(self, volume: Node) -> Steps[Mask]:
        require_same_patient(self.node, volume)
        own, grid = yield from self._own_mask(volume)
        if own is None:
            raise EmptySegment(f"The segment '{self.name}' is empty. Paint it first.")
        to_voxels = Mapping.to_voxels(_crop_to_node(grid, own.offset_zyx), self.node, volume)
        placed = yield from place(own.crop, to_voxels, _shape(volume))
        placed = placed or (yield from touched(own.crop, to_voxels, _shape(volume)))
        off_scan = yield from fraction_off_grid(own.crop, to_voxels, _shape(volume))
        return replace(_on_volume(placed, self.name, volume), fraction_off_scan=off_scan)

    @property
    def _segment(self) -> Any:
        return self.node.GetSegmentation().GetSegment(self.segment_id)

    def _own_mask(self, volume: Node) -> Steps[tuple[Mask | None, np.ndarray]]:
        """With the matrix from its grid to the segmentation's frame. A surface takes the volume's grid."""
        segment, segmentation = self._segment, self.node.GetSegmentation()
        labelmap = segment.GetRepresentation(LABELMAP)
        if labelmap or segmentation.GetSourceRepresentationName() == LABELMAP:
            if not has_voxels(labelmap):
                return None, np.eye(4)
            stored = vtkMatrix4x4()
            labelmap.GetImageToWorldMatrix(stored)
            steps = tight_mask(array_of(labelmap), segment.GetLabelValue(), labelmap.GetExtent()[-2::-2])
            return (yield from steps), slicer.util.arrayFromVTKMatrix(stored)
        seen = Mapping.between(ijk_to_ras(volume), volume, self.node, np.eye(4)).matrix
        grid = ijk_to_ras(volume) if seen is None else seen
        return (yield from filled(surface_of(segment, segmentation), grid, self.name)), grid


@dataclass(frozen=True)
class Markup:
    """An ROI or a closed curve."""

    node: Node

    def __post_init__(self) -> None:
        if not any(map(self.node.IsA, MARKUP_CLASSES)):
            raise InputError(f"'{self.name}' encloses nothing. Use a segment, an ROI or a closed curve.")

    @property
    def name(self) -> str:
        return self.node.GetName()

    def stamp(self) -> Stamp:
        if not is_in_scene(self.node):
            return None
        shape = self._box_to_world() if self._is_box else self._curve_world()
        return self.name, shape.tobytes(), self._is_box and self.node.GetInsideOut()

    def mask(self, volume: Node) -> Steps[Mask]:
        require_same_patient(self.node, volume)
        if not self._is_box:
            if self.node.GetNumberOfDefinedControlPoints() < 3:
                raise InputError(
                    f"The curve '{self.name}' encloses nothing yet. Place at least three points."
                )
            curve_zyx = Mapping.to_voxels(np.eye(4), None, volume)(self._curve_world())[:, ::-1]
            return _on_volume(enclosed(curve_zyx, _shape(volume), self.name), self.name, volume)
        if min(self.node.GetSize()) <= 0:
            raise InputError(f"The ROI '{self.name}' has no size yet. Place it in a slice view.")
        if self.node.GetInsideOut():
            raise InputError(f"The ROI '{self.name}' is inside out. Turn that off in the Markups module.")
        to_world = self._box_to_world()
        to_world[:3, 3] += TIE_BREAK_RAS / 10
        whole = Mapping.to_voxels(to_world, None, volume)
        placed = _on_volume(
            (yield from place(np.ones((1, 1, 1), bool), whole, _shape(volume))), self.name, volume
        )
        from_cells = np.diag([1 / BOX_CELLS] * 3 + [1])
        from_cells[:3, 3] = 0.5 / BOX_CELLS - 0.5
        cells = Mapping.to_voxels(to_world @ from_cells, None, volume)
        off_scan = yield from fraction_off_grid(np.ones((BOX_CELLS,) * 3, bool), cells, _shape(volume))
        return replace(placed, fraction_off_scan=off_scan)

    @property
    def _is_box(self) -> bool:
        return bool(self.node.IsA("vtkMRMLMarkupsROINode"))

    def _box_to_world(self) -> np.ndarray:
        """From a unit cube around the origin to the box as it is drawn."""
        placement = slicer.util.arrayFromVTKMatrix(self.node.GetObjectToWorldMatrix())
        return placement @ np.diag([*self.node.GetSize(), 1])

    def _curve_world(self) -> np.ndarray:
        if self.node.GetNumberOfDefinedControlPoints() < 3:
            return np.empty((0, 3))
        return slicer.util.arrayFromMarkupsCurvePoints(self.node, world=True).astype(float)


Region = Segment | Markup


def _crop_to_node(grid: np.ndarray, offset_zyx: np.ndarray) -> np.ndarray:
    matrix = grid.copy()
    matrix[:, 3] = grid @ [*offset_zyx[::-1], 1]
    matrix[:3, 3] -= TIE_BREAK_RAS * np.linalg.norm(grid[:3, :3], axis=0).min()
    return matrix


def _shape(volume: Node) -> tuple[int, ...]:
    return volume.GetImageData().GetDimensions()[::-1]


def _on_volume(mask: Mask | None, name: str, volume: Node) -> Mask:
    if mask is None:
        raise InputError(
            f"'{name}' covers no voxel of '{volume.GetName()}': it lies outside the volume or between its "
            "slices. Check that it was drawn on this volume."
        )
    return mask
