"""A glimpse as the foreground layer of the slice views."""

from typing import Any

import numpy as np
import slicer

from LocVQALib.scene.mapping import Mapping
from LocVQALib.scene.masks import image_of
from LocVQALib.scene.nodes import Node, ijk_to_ras
from LocVQALib.scene.selection import slice_views
from LocVQALib.scene.volumes import is_colour

Ramp = list[tuple[float, float, float]]

TAG = "LocVQAGlimpse"
VOLUME_ID = "vtkMRMLScalarVolumeNode" + TAG
# The user's own layer is noted on the view, not here, so that a scene saved under a glimpse gets it back.
OWN_LAYER, OWN_BLENDING = "LocVQA.Foreground", "LocVQA.Blending"
PURPLE_TO_YELLOW = [(0.25, 0.05, 0.55), (0.75, 0.15, 0.50), (0.98, 0.50, 0.15), (1.00, 0.95, 0.20)]
BLUE_TO_GREEN = [(0.0, 0.0, 1.0), (0.0, 1.0, 0.5)]  # For colour images, in which tissue is red and yellow.
FAINTEST_PERCENT = 5


class Overlay:
    def __init__(self, scene: Any) -> None:
        self._scene = scene
        self._nodes: list[Node] = []
        self._legend: Node = None
        self._opacity = 0.5

    @property
    def node(self) -> Node | None:
        """The glimpse's volume, in percent, while it is shown."""
        return self._scene.GetNodeByID(VOLUME_ID)

    @property
    def opacity(self) -> float:
        return self._opacity

    @opacity.setter
    def opacity(self, opacity: float) -> None:
        self._opacity = opacity
        for _, layers in slice_views(self._scene):
            if layers.GetForegroundVolumeID() == VOLUME_ID:
                layers.SetForegroundOpacity(opacity)

    def show(self, volume: Node, percent_zyx: np.ndarray, offset_zyx: list[int], name: str) -> None:
        """Lay a uint8 block over a volume, in every view that has the volume as its background."""
        node = self._create(BLUE_TO_GREEN if is_colour(volume) else PURPLE_TO_YELLOW)
        placement = ijk_to_ras(volume)
        placement[:, 3] = placement @ [*offset_zyx[::-1], 1]
        node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(placement))
        node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        node.SetAndObserveImageData(image_of(percent_zyx))
        for _, layers in slice_views(self._scene):
            if layers.GetBackgroundVolumeID() == volume.GetID():
                self._cover(layers)
        self._legend.SetTitleText(f"{name} score")
        self._legend.Modified()  # It does not notice a change of layers by itself.

    def keep_to(self, volume: Node) -> None:
        """Leave the views that have moved on to another volume."""
        for _, layers in slice_views(self._scene):
            if (
                layers.GetForegroundVolumeID() == VOLUME_ID
                and layers.GetBackgroundVolumeID() != volume.GetID()
            ):
                _uncover(layers)
                self._legend.Modified()

    def hide(self) -> None:
        restore_foregrounds(self._scene)
        while self._nodes:
            if (node := self._nodes.pop()).GetScene():
                self._scene.RemoveNode(node)

    def _cover(self, layers: Node) -> None:
        layers.SetNodeReferenceID(OWN_LAYER, layers.GetForegroundVolumeID())
        layers.SetAttribute(OWN_BLENDING, f"{layers.GetForegroundOpacity()} {layers.GetCompositing()}")
        layers.SetForegroundVolumeID(VOLUME_ID)
        layers.SetForegroundOpacity(self._opacity)
        layers.SetCompositing(layers.Alpha)

    def _create(self, ramp: Ramp) -> Node:
        self.hide()
        colours = self._add(_colour_table(ramp))
        display = slicer.vtkMRMLScalarVolumeDisplayNode()
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(0, 100)
        display.SetThreshold(FAINTEST_PERCENT, 255)
        display.ApplyThresholdOn()
        display.InterpolateOff()
        self._add(display).SetAndObserveColorNodeID(colours.GetID())
        volume = slicer.vtkMRMLScalarVolumeNode()
        volume.SetSingletonTag(TAG)
        self._add(volume).SetAndObserveDisplayNodeID(display.GetID())
        legend = self._legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(display)
        legend.SetSaveWithScene(False)
        legend.SetLabelFormat("%.0f")
        legend.SetSize(0.08, 0.4)  # Its lettering grows with its width.
        self._nodes.append(legend)
        return volume

    def _add(self, node: Node) -> Node:
        node.SetName("LocVQA glimpse")
        node.SetSaveWithScene(False)
        node.SetHideFromEditors(True)
        self._nodes.append(self._scene.AddNode(node))
        return node


def restore_foregrounds(scene: Any) -> None:
    for _, layers in slice_views(scene):
        _uncover(layers)


def jump_to(volume: Node, voxel_zyx: tuple[int, ...]) -> None:
    """Move the views that show a volume to one of its voxels, keeping their pan and zoom."""
    ras = Mapping.to_world(volume)(np.array([voxel_zyx[::-1]], float))[0]
    for view, layers in slice_views(volume.GetScene()):
        if layers.GetBackgroundVolumeID() == volume.GetID():
            view.JumpSliceByOffsetting(*ras)
            x, y, _, _ = np.linalg.solve(slicer.util.arrayFromVTKMatrix(view.GetXYToRAS()), [*ras, 1])
            width, height, _ = view.GetDimensions()
            if not (0 <= x < width and 0 <= y < height):
                view.JumpSliceByCentering(*ras)


def _uncover(layers: Node) -> None:
    blending = layers.GetAttribute(OWN_BLENDING)
    if not blending:
        return
    if layers.GetForegroundVolumeID() in (VOLUME_ID, None):  # Otherwise the user has chosen a new one.
        opacity, compositing = blending.split()
        layers.SetForegroundVolumeID(layers.GetNodeReferenceID(OWN_LAYER))
        layers.SetForegroundOpacity(float(opacity))
        layers.SetCompositing(int(compositing))
    layers.RemoveAttribute(OWN_BLENDING)
    layers.RemoveNodeReferenceIDs(OWN_LAYER)


def _colour_table(ramp: Ramp) -> Node:
    table = slicer.vtkMRMLColorTableNode()
    table.SetTypeToUser()
    table.SetNumberOfColors(256)
    stops = np.linspace(0, 255, len(ramp))
    channels = [np.interp(range(256), stops, channel) for channel in np.transpose(ramp)]
    for index, rgb in enumerate(np.transpose(channels).tolist()):
        table.SetColor(index, str(index), *rgb, 1.0)
    table.GetLookupTable().SetRange(0, 255)
    return table
