"""Chains of matrices and scene transforms, linear or not, between two grids."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from LocVQALib.scene.nodes import Node, ijk_to_ras


@dataclass(frozen=True)
class Mapping:
    """Takes (x, y, z) points from one frame to another."""

    transform: Any

    @classmethod
    def between(
        cls, first: np.ndarray, source: Node | None, target: Node | None, last: np.ndarray
    ) -> "Mapping":
        """`first`, then from the source node's frame to the target's (None is the world), then `last`."""
        parents = [node.GetParentTransformNode() if node else None for node in (source, target)]
        across = vtk.vtkGeneralTransform()
        slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(*parents, across)
        chain = vtk.vtkGeneralTransform()
        chain.PostMultiply()
        chain.Concatenate(first.ravel())
        chain.Concatenate(across)
        chain.Concatenate(last.ravel())
        return cls(chain)

    @classmethod
    def to_voxels(cls, first: np.ndarray, source: Node | None, volume: Node) -> "Mapping":
        return cls.between(first, source, volume, np.linalg.inv(ijk_to_ras(volume)))

    @classmethod
    def to_world(cls, volume: Node) -> "Mapping":
        return cls.between(ijk_to_ras(volume), volume, None, np.eye(4))

    @cached_property
    def matrix(self) -> np.ndarray | None:
        """4x4; None if the mapping is not linear."""
        linear = vtk.vtkTransform()
        if not slicer.vtkMRMLTransformNode.IsGeneralTransformLinear(self.transform, linear):
            return None
        return slicer.util.arrayFromVTKMatrix(linear.GetMatrix())

    def __call__(self, points_xyz: np.ndarray) -> np.ndarray:
        if self.matrix is not None:
            return points_xyz @ self.matrix[:3, :3].T + self.matrix[:3, 3]
        given, moved = vtk.vtkPoints(), vtk.vtkPoints()
        given.SetData(numpy_to_vtk(np.asarray(points_xyz, float), deep=True))
        moved.SetDataTypeToDouble()
        self.transform.TransformPoints(given, moved)
        return vtk_to_numpy(moved.GetData()).copy()


def lattice(shape_zyx: tuple[int, ...], points_per_side: int) -> np.ndarray:
    """[n, 3] (x, y, z) points spread evenly through a block of voxels, out to its faces."""
    sides = (np.linspace(-0.5, size - 0.5, points_per_side) for size in shape_zyx[::-1])
    return np.array(list(itertools.product(*sides)))
