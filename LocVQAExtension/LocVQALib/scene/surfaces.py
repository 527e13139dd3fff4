"""The voxels inside a segment that is stored as a surface or as contours."""

from typing import Any

import numpy as np
import slicer
import vtk

from LocVQALib.errors import InputError
from LocVQALib.scene.masks import Mask, Steps, tight_mask
from LocVQALib.scene.volumes import array_of

SURFACE = "Closed surface"
MAX_FILLED_VOXELS = 2**31


def surface_of(segment: Any, segmentation: Any) -> Any:
    """Other representations are converted in a copy, since the user's segmentation must not change."""
    if segment.GetRepresentation(SURFACE) or segmentation.GetSourceRepresentationName() == SURFACE:
        return segment.GetRepresentation(SURFACE)
    copy, copied = slicer.vtkSegmentation(), slicer.vtkSegment()
    copy.SetSourceRepresentationName(segmentation.GetSourceRepresentationName())
    copy.CopyConversionParameters(segmentation)
    copied.DeepCopy(segment)
    copy.AddSegment(copied)
    if not copy.CreateRepresentation(SURFACE):
        raise InputError(
            f"Slicer cannot fill the segment '{segment.GetName()}'. "
            "Create its binary labelmap in the Segmentations module."
        )
    return copied.GetRepresentation(SURFACE)


def filled(surface: Any, from_grid: np.ndarray, name: str) -> Steps[Mask | None]:
    """On an endless grid, with the stencil that Slicer's own conversion uses, but a slice at a time."""
    if not (surface and surface.GetNumberOfCells()):
        return None
    to_grid, moved, triangles = vtk.vtkTransform(), vtk.vtkTransformPolyDataFilter(), vtk.vtkTriangleFilter()
    to_grid.SetMatrix(np.linalg.inv(from_grid).ravel())
    moved.SetTransform(to_grid)
    moved.SetInputData(surface)
    triangles.SetInputConnection(moved.GetOutputPort())
    for step in (moved, triangles):
        step.Update()
        yield
    low_xyz, high_xyz = np.reshape(triangles.GetOutput().GetBounds(), (3, 2)).T
    if not np.prod(high_xyz - low_xyz + 2) < MAX_FILLED_VOXELS:
        raise InputError(f"The surface of '{name}' is far larger than the volume. Check that it is in mm.")
    first_xyz, last_xyz = np.floor(low_xyz).astype(int), np.ceil(high_xyz).astype(int)
    stencil, image = vtk.vtkPolyDataToImageStencil(), vtk.vtkImageStencilToImage()
    stencil.SetInputData(triangles.GetOutput())
    image.SetInputConnection(stencil.GetOutputPort())
    inside = np.empty((last_xyz + 1 - first_xyz)[::-1], np.uint8)
    for z, layer in enumerate(inside, start=first_xyz[2]):
        stencil.SetOutputWholeExtent(first_xyz[0], last_xyz[0], first_xyz[1], last_xyz[1], z, z)
        image.UpdateWholeExtent()
        layer[:] = array_of(image.GetOutput())[0]
        yield
    return (yield from tight_mask(inside, 1, first_xyz[::-1]))
