"""Finding nodes, and telling cheaply whether one has changed."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import slicer
import vtk

Node = Any
# Equal stamps mean that nothing has changed. They are built from VTK's modification times, not from voxels.
Stamp = Hashable


def nodes_of(scene: Any, class_name: str) -> list[Node]:
    # GetNodesByClass hands over a collection that Python would leak.
    return [scene.GetNthNodeByClass(n, class_name) for n in range(scene.GetNumberOfNodesByClass(class_name))]


def is_in_scene(node: Node) -> bool:
    scene = node.GetScene()
    return scene is not None and scene.GetNodeByID(node.GetID()) is node


def ijk_to_ras(volume: Node) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def transforms_stamp(node: Node) -> Stamp:
    chain = []
    while node := node.GetParentTransformNode():
        # Inverting swaps the two directions and modifies neither.
        stored = (node.GetTransformToParent(), node.GetTransformFromParent())
        chain.append((node.GetID(), *(each.GetMTime() if each else 0 for each in stored)))
    return tuple(chain)
