"""What the desktop application sets up around Slicer's core libraries: a scene, its logics, slice views."""

# mypy: allow-untyped-defs

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy


class Application:
    def __init__(self):
        self.scene = slicer.vtkMRMLScene()
        self.scene.AddNewNodeByClass("vtkMRMLCrosshairNode")
        self.scene.SetCacheManager(slicer.vtkCacheManager())
        transfers = slicer.vtkDataIOManager()
        transfers.SetCacheManager(self.scene.GetCacheManager())
        self.scene.SetDataIOManager(transfers)
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(self.scene)

        self.logic = slicer.vtkSlicerApplicationLogic()
        self.logic.SetMRMLScene(self.scene)
        self.logic.SetSliceLogics(vtk.vtkCollection())
        self.logic.SetViewLogics(vtk.vtkCollection())
        self.colours = self._add("Colors", slicer.vtkSlicerColorLogic())
        self.volumes = self._add("Volumes", slicer.vtkSlicerVolumesLogic())
        self._add("SubjectHierarchy", slicer.vtkSlicerSubjectHierarchyModuleLogic())
        self._add("Segmentations", slicer.vtkSlicerSegmentationsModuleLogic())
        self._add("Markups", slicer.vtkSlicerMarkupsLogic())
        self.sequences = self._add("Sequences", slicer.vtkSlicerSequencesLogic())
        self.editor = slicer.vtkSlicerSegmentEditorLogic()
        self.editor.SetMRMLScene(self.scene)
        self.editor.SetMRMLApplicationLogic(self.logic)
        self.red = SliceView(self, "Red", "Axial")
        self.green = SliceView(self, "Green", "Coronal")

    def _add(self, name, logic):
        logic.SetMRMLApplicationLogic(self.logic)
        logic.SetMRMLScene(self.scene)
        self.logic.SetModuleLogic(name, logic)
        vars(self).setdefault("_logics", []).append(logic)  # The application logic holds them weakly.
        return logic

    def close_scene(self):
        self.scene.Clear()
        self.scene.GetSubjectHierarchyNode()
        for view in (self.red, self.green):
            view.node.SetOrientationToDefault()
            view.logic.ResizeSliceNode(view.PIXELS, view.PIXELS)

    def save_and_reopen(self, path):
        self.scene.GetCacheManager().SetRemoteCacheDirectory(str(path.parent / "cache"))
        assert self.scene.WriteToMRB(str(path))
        self.close_scene()
        assert self.scene.ReadFromMRB(str(path), False)

    def load(self, path, name="CT"):
        single_file = 4
        return self.show(self.volumes.AddArchetypeVolume(str(path), name, single_file))

    def show(self, volume):
        for view in (self.red, self.green):
            view.layers.SetBackgroundVolumeID(volume.GetID())
            view.logic.FitSliceToAll()
        return volume

    def paint(self, volume, mask_zyx, erase=False):
        """Apply a stroke to the selected segment, by the call that the Paint effect makes."""
        stroke = slicer.vtkOrientedImageData()
        stroke.SetDimensions(mask_zyx.shape[::-1])
        stroke.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
        vtk_to_numpy(stroke.GetPointData().GetScalars())[:] = mask_zyx.ravel()
        ijk_to_ras = vtk.vtkMatrix4x4()
        volume.GetIJKToRASMatrix(ijk_to_ras)
        stroke.SetImageToWorldMatrix(ijk_to_ras)
        node = self.scene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
        self.editor.SetSegmentEditorNode(node)
        used = [np.flatnonzero(mask_zyx.any(axis=others)) for others in [(0, 1), (0, 2), (1, 2)]]
        extent = [int(end) for along in used for end in (along[0], along[-1])]
        mode = self.editor.ModificationModeRemove if erase else self.editor.ModificationModeAdd
        self.editor.ModifySegmentByLabelmap(
            node.GetSegmentationNode(), node.GetSelectedSegmentID(), stroke, mode, extent, False, False
        )


class SliceView:
    PIXELS = 640

    def __init__(self, application, name, orientation):
        self._application = application
        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application.logic)
        self.logic.SetMRMLScene(application.scene)
        self.node = self.logic.AddSliceNode(name)
        self.node.SetDefaultOrientation(orientation)
        self.node.SetOrientation(orientation)
        self.logic.ResizeSliceNode(self.PIXELS, self.PIXELS)
        application.logic.GetSliceLogics().AddItem(self.logic)
        self._open_window()  # Now, since a displayable manager misses the nodes that came before it.

    @property
    def layers(self):
        return self.logic.GetSliceCompositeNode()

    def pixel_of(self, ras):
        """(row, column) in `render`'s picture."""
        x, y, _, _ = np.linalg.solve(slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS()), [*ras, 1])
        return self.PIXELS - 1 - round(y), round(x)

    def render(self):
        """uint8 [row, column, 3], top row first."""
        self._image.SetInputConnection(self.logic.GetImageDataConnection())
        self._window.Render()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(self._window)
        grab.ReadFrontBufferOff()
        grab.Update()
        pixels = vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
        return pixels.reshape(self.PIXELS, self.PIXELS, 3)[::-1].copy()

    def _open_window(self):
        self._image = vtk.vtkImageMapper()
        self._image.SetColorWindow(255)
        self._image.SetColorLevel(127.5)
        actor = vtk.vtkActor2D()
        actor.SetMapper(self._image)
        renderer = vtk.vtkRenderer()
        renderer.AddViewProp(actor)
        self._window = vtk.vtkRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetSize(self.PIXELS, self.PIXELS)
        self._window.AddRenderer(renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(self._application.logic)
        for name in ("vtkMRMLSegmentationsDisplayableManager2D", "vtkMRMLColorLegendDisplayableManager"):
            if not factory.IsDisplayableManagerRegistered(name):
                factory.RegisterDisplayableManager(name)
        self._managers = slicer.vtkMRMLDisplayableManagerGroup()
        self._managers.Initialize(factory, renderer)
        self._managers.SetMRMLDisplayableNode(self.node)
