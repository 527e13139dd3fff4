"""A check that needs no download and no window, for Slicer's Self Tests module and for CTest."""

import unittest

import numpy as np
import slicer

from LocVQALib.engine.settings import Settings
from LocVQALib.logic import Logic
from LocVQALib.scene.masks import finish, image_of
from LocVQALib.scene.nodes import ijk_to_ras
from LocVQALib.scene.selection import new_region


def check(test: unittest.TestCase, logic: Logic) -> str:
    """Ask about a block of known size and brightness in an oblique volume. Returns what was checked."""
    voxels = np.full((12, 40, 50), -1000, np.int16)
    block = np.s_[2:7, 10:30, 20:30]
    voxels[block] = 60
    volume = logic.host.scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "Phantom")
    volume.SetAndObserveImageData(image_of(voxels))
    volume.SetIJKToRASDirections([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])
    volume.SetSpacing(0.5, 2, 3)
    volume.SetOrigin(10, 20, 30)

    segment = new_region(volume)
    labelmap = slicer.vtkOrientedImageData()
    labelmap.DeepCopy(image_of((voxels > 0).astype(np.uint8)))
    labelmap.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(ijk_to_ras(volume)))
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(
        labelmap, segment.node, segment.segment_id
    )
    mask = finish(segment.mask(volume))
    test.assertEqual(
        (mask.offset_zyx.tolist(), mask.crop.shape, mask.voxel_count), ([2, 10, 20], (5, 20, 10), 1000)
    )
    if Settings.load(logic.host).command(logic.host) is None:
        return "Masks are right. The engine is not installed, so it was not tested."

    test.assertAlmostEqual(
        logic.answer("What is the volume?", volume, segment.node, segment.name).value or 0, 3.0
    )
    test.assertEqual(logic.answer("What is the mean?", volume, segment.node, segment.name).value, 60)
    test.assertEqual(logic.answer("Is there a fracture of my bicycle?", volume).status, "declined")
    test.assertEqual(len(logic.history.entries()), 3)
    test.assertEqual(logic.worker.problem, "")
    return "Masks, the engine and the history work."
