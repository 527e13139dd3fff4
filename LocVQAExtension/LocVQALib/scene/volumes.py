"""A volume node's voxels, and what the scene knows about them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from vtk.util.numpy_support import vtk_to_numpy

from LocVQALib.errors import InputError
from LocVQALib.scene.mapping import Mapping, lattice
from LocVQALib.scene.nodes import Node, Stamp, ijk_to_ras, is_in_scene, transforms_stamp
from LocVQALib.scene.patients import hierarchy_attribute

LPS_FROM_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
UNITS = {"[hnsf'U]": "HU", "1": None}
WARP_TOLERANCE_MM = 0.05


def array_of(image: Any) -> np.ndarray:
    """A view of a vtkImageData as [z, y, x] or [z, y, x, component]."""
    values = vtk_to_numpy(image.GetPointData().GetScalars())
    return values.reshape(image.GetDimensions()[::-1] + values.shape[1:])


def has_voxels(image: Any) -> bool:
    return bool(image and image.GetNumberOfPoints() and image.GetPointData().GetScalars())


def is_colour(volume: Node) -> bool:
    image = volume.GetImageData()
    return has_voxels(image) and image.GetNumberOfScalarComponents() > 2


def voxels_of(volume: Node) -> np.ndarray:
    """[z, y, x], or [z, y, x, 3] for colour; a view of Slicer's own memory."""
    image = volume.GetImageData()
    if not has_voxels(image):
        raise InputError(f"The volume '{volume.GetName()}' has no voxels. Show a loaded scan.")
    if any(image.GetExtent()[::2]):
        raise InputError(
            f"The voxels of '{volume.GetName()}' do not start at index 0. Save and load it again."
        )
    voxels = array_of(image)
    if voxels.ndim == 3:
        return voxels
    if voxels.dtype != np.uint8 or voxels.shape[3] > 4:
        raise InputError(
            f"'{volume.GetName()}' has {voxels.shape[3]} values in each voxel. "
            "Choose one with the Vector to Scalar Volume module."
        )
    return voxels[..., 0] if voxels.shape[3] == 2 else voxels[..., :3]  # Without alpha.


def voxels_stamp(volume: Node) -> Stamp:
    image = volume.GetImageData()
    return (volume.GetID(), image.GetMTime()) if image and is_in_scene(volume) else None


def volume_stamp(volume: Node) -> Stamp:
    return voxels_stamp(volume), ijk_to_ras(volume).tobytes(), transforms_stamp(volume)


def describe(volume: Node, dicom_file: Callable[[str], str]) -> dict[str, Any]:
    """The fields of the worker's Description, from which it decides whether the geometry is real."""
    to_world, is_warped = _nearest_affine(volume)
    return {
        "own_affine": (LPS_FROM_RAS @ ijk_to_ras(volume)).tolist(),
        "affine": (LPS_FROM_RAS @ to_world).tolist(),
        "is_warped": is_warped,
        "modality": hierarchy_attribute(volume, "DICOM.Modality") or None,
        "unit": _unit(volume),
        "file": _file(volume, dicom_file),
    }


def _nearest_affine(volume: Node) -> tuple[np.ndarray, bool]:
    """Slicer corrects gantry tilt with a grid transform. That one is a shear, which an affine holds."""
    to_world = Mapping.to_world(volume)
    if to_world.matrix is not None:
        return to_world.matrix, False
    # Voxel centres, since a grid transform may end at the outer ones; a lone slice needs its thickness.
    shape_zyx = volume.GetImageData().GetDimensions()[::-1]
    points = lattice(tuple(max(size - 1, 1) for size in shape_zyx), 9) + 0.5
    moved = to_world(points)
    homogeneous = np.column_stack([points, np.ones(len(points))])
    fitted = np.linalg.lstsq(homogeneous, moved, rcond=None)[0]
    is_warped = np.abs(homogeneous @ fitted - moved).max() > WARP_TOLERANCE_MM
    return np.vstack([fitted.T, [0, 0, 0, 1]]), bool(is_warped)


def _unit(volume: Node) -> str | None:
    coded = volume.GetVoxelValueUnits()
    return UNITS.get(coded.GetCodeValue(), coded.GetCodeValue()) if coded else None


def _file(volume: Node, dicom_file: Callable[[str], str]) -> str | None:
    instance_uids = (volume.GetAttribute("DICOM.instanceUIDs") or "").split()
    if instance_uids and (file := dicom_file(instance_uids[0])):
        return file
    storage = volume.GetStorageNode()
    return storage.GetFullNameFromFileName() if storage and storage.GetFileName() else None
