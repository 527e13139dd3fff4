"""Volumes, segments and transforms for tests."""

# mypy: allow-untyped-defs

import numpy as np
import slicer
import vtk
from LocVQALib.scene.masks import finish, image_of
from LocVQALib.scene.nodes import ijk_to_ras
from LocVQALib.scene.regions import LABELMAP, Segment
from scipy.spatial.transform import Rotation
from vtk.util.numpy_support import numpy_to_vtk

# Rows and columns of the demo CT that lie wholly inside one organ.
LIVER, SPLEEN = np.s_[:, 230:280, 140:185], np.s_[:, 205:230, 372:392]


def mask_at(box, shape_zyx=(1, 512, 512)):
    mask = np.zeros(shape_zyx, bool)
    mask[box] = True
    return mask


def placement(degrees=(0, 0, 0), spacing=(1, 1, 1), origin=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * spacing
    matrix[:3, 3] = origin
    return matrix


def add_volume(scene, voxels, to_ras, name="Volume"):
    volume = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name)
    volume.SetAndObserveImageData(image_of(np.array(voxels)))
    volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(to_ras))
    volume.CreateDefaultDisplayNodes()
    return volume


def add_stack(application, ct, slices):
    """The demo slice repeated, 5 mm apart."""
    to_ras = ijk_to_ras(ct) @ np.diag([1, 1, 5, 1])
    voxels = np.repeat(slicer.util.arrayFromVolume(ct), slices, axis=0)
    return application.show(add_volume(application.scene, voxels, to_ras, "Stack"))


def add_segment(scene, mask_zyx, to_ras, name="Segment", node=None):
    node = node or scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Segmentation")
    labelmap = slicer.vtkOrientedImageData()
    labelmap.DeepCopy(image_of(mask_zyx.astype(np.uint8)))
    labelmap.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(to_ras))
    segment = slicer.vtkSegment()
    segment.SetName(name)
    segment.AddRepresentation(LABELMAP, labelmap)
    node.GetSegmentation().AddSegment(segment, name)
    return Segment(node, name)


def put_under_matrix(node, matrix):
    transform = node.GetScene().AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
    node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def put_under_warp(node, shift_of, step_mm=4.0, reach_mm=60):
    """A grid transform that moves each [n, 3] point by `shift_of(points)`."""
    side = np.arange(-reach_mm, reach_mm + step_mm, step_mm)
    points = np.stack(np.meshgrid(side, side, side, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    grid = vtk.vtkImageData()
    grid.SetDimensions([len(side)] * 3)
    grid.SetOrigin([-reach_mm] * 3)
    grid.SetSpacing([step_mm] * 3)
    grid.GetPointData().SetScalars(numpy_to_vtk(shift_of(points), deep=True))
    warp = slicer.vtkOrientedGridTransform()
    warp.SetDisplacementGridData(grid)
    transform = node.GetScene().AddNewNodeByClass("vtkMRMLGridTransformNode")
    transform.SetAndObserveTransformToParent(warp)
    node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def file_under_patient(node, patient_id):
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    patient = hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "Patient")
    hierarchy.SetItemAttribute(patient, "DICOM.PatientID", patient_id)
    return hierarchy.CreateItem(hierarchy.CreateStudyItem(patient, "Study"), node)


def save(node, path):
    storage = node.CreateDefaultStorageNode()
    storage.SetFileName(str(path))
    assert storage.WriteData(node)
    return path


def whole_mask(region, volume):
    mask = finish(region.mask(volume))
    whole = np.zeros(volume.GetImageData().GetDimensions()[::-1], bool)
    whole[tuple(map(slice, mask.offset_zyx, mask.offset_zyx + mask.crop.shape))] = mask.crop
    return whole


def voxel_centres(shape_zyx, to_ras):
    """[z, y, x, 3] RAS."""
    return np.moveaxis(np.indices(shape_zyx)[::-1], 0, -1) @ to_ras[:3, :3].T + to_ras[:3, 3]


def look_up(mask_zyx, to_ras, points_ras):
    """The mask's value at each point, by plain rounding."""
    to_index = np.linalg.inv(to_ras)
    index_zyx = np.rint(points_ras @ to_index[:3, :3].T + to_index[:3, 3]).astype(int)[..., ::-1]
    inside = ((index_zyx >= 0) & (index_zyx < mask_zyx.shape)).all(axis=-1)
    return inside & mask_zyx[tuple(np.moveaxis(index_zyx * inside[..., None], -1, 0))]
