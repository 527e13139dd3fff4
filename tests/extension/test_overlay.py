"""What the rendered slice views show."""

import numpy as np
import pytest
import slicer
import vtk
from LocVQALib.scene.mapping import Mapping
from LocVQALib.scene.nodes import ijk_to_ras
from LocVQALib.scene.selection import selected_segment
from vtk.util.numpy_support import numpy_to_vtk

from tests.extension.scenery import LIVER, SPLEEN, add_stack, add_volume, mask_at, placement, put_under_matrix

# (x, y, z) in the demo CT, read off the picture.
IN_REGION, LIVER_BEYOND_REGION = (160, 255, 0), (145, 205, 0)
NOT_LIVER = {
    "spleen": (382, 215, 0),
    "left kidney": (335, 190, 0),
    "vertebra": (262, 190, 0),
    "air": (30, 400, 0),
}


def is_coloured(view, volume, voxel_xyz):
    pixel = view.render()[view.pixel_of(Mapping.to_world(volume)(np.array([voxel_xyz], float))[0])]
    return np.ptp(pixel) > 40


def ask_about_liver(bench, ct):
    bench.draw(ct, mask_at(LIVER))
    selected_segment(ct.GetScene()).node.GetDisplayNode().SetVisibility(False)  # Only the glimpse has colour.
    assert bench.ask("Is there liver here?") == "yes"
    return bench.glimpse()


@pytest.mark.parametrize(
    "move", [np.eye(4), placement((0, 0, 12), origin=(30, -20, 40))], ids=["still", "moved"]
)
def test_the_glimpse_lies_on_the_liver(bench, application, ct, move):
    put_under_matrix(ct, move)
    view = application.red
    ask_about_liver(bench, ct)
    assert is_coloured(view, ct, IN_REGION) and not is_coloured(view, ct, LIVER_BEYOND_REGION)
    bench.choose("extent", "Whole slices")
    bench.glimpse()
    assert is_coloured(view, ct, IN_REGION) and is_coloured(view, ct, LIVER_BEYOND_REGION)
    assert [organ for organ, voxel in NOT_LIVER.items() if is_coloured(view, ct, voxel)] == []
    bench["opacity"].setValue(0)
    assert not is_coloured(view, ct, IN_REGION)
    bench["opacity"].setValue(50)


def test_a_glimpse_stands_out_on_a_red_photograph(logic, application, scene):
    red = np.full((1, 8, 8, 3), (200, 70, 20), np.uint8)
    image = vtk.vtkImageData(dimensions=(8, 8, 1))
    image.GetPointData().SetScalars(numpy_to_vtk(red.reshape(-1, 3), deep=True))
    photograph = scene.AddNewNodeByClass("vtkMRMLVectorVolumeNode")
    photograph.SetAndObserveImageData(image)
    photograph.CreateDefaultDisplayNodes()
    photograph.GetDisplayNode().AutoWindowLevelOff()
    photograph.GetDisplayNode().SetWindowLevelMinMax(0, 255)
    view = application.red
    application.show(photograph)
    logic.overlay.show(photograph, np.array([[[10, 50, 75, 100]]], np.uint8), [0, 4, 2], "hard exudates")
    picture = view.render().astype(int)
    logic.overlay.hide()
    for x in range(2, 6):
        pixel = picture[view.pixel_of((x, 4, 0))]
        assert pixel[1:].max() > pixel[0]


def test_a_legend_comes_and_goes_with_the_glimpse(bench, application, ct):
    def has_legend():
        return np.ptp(application.red.render()[:, -90:], axis=2).max() > 100

    ask_about_liver(bench, ct)
    assert has_legend()
    bench.click("showGlimpse")
    assert not has_legend()


def test_each_structure_has_a_glimpse_of_its_own(bench, application, scene, ct):
    bench.draw(ct, mask_at(LIVER) | mask_at(SPLEEN))
    selected_segment(scene).node.GetDisplayNode().SetVisibility(False)
    bench.ask("Is there liver and spleen here?")
    for organ, expected in [("spleen", [False, True]), ("liver", [True, False])]:
        bench.choose("glimpse", organ)
        bench.glimpse()
        assert [is_coloured(application.red, ct, at) for at in (IN_REGION, NOT_LIVER["spleen"])] == expected


def test_the_views_jump_to_the_evidence_but_not_under_the_brush(bench, application, ct):
    stack = add_stack(application, ct, 9)

    def voxel_in_view():
        centres = [
            slicer.util.arrayFromVTKMatrix(v.node.GetSliceToRAS())[:, 3]
            for v in (application.red, application.green)
        ]
        axial, coronal = (np.linalg.solve(ijk_to_ras(stack), centre) for centre in centres)
        return round(axial[2]), round(coronal[1])

    bench.draw(stack, mask_at(np.s_[7, 200:220, 140:160], (9, 512, 512)))
    bench.ask("Is there liver here?")
    z, y = voxel_in_view()
    assert z == 7 and 200 <= y < 220
    bench.click("live")
    application.paint(stack, mask_at(np.s_[1, 230:280, 140:185], (9, 512, 512)))
    application.paint(stack, mask_at(np.s_[7], (9, 512, 512)), erase=True)
    assert bench.outcome() == "yes" and voxel_in_view() == (z, y)
    bench.click("jump")
    assert voxel_in_view()[0] == 1


def fuse_pet(application, ct):
    pet = add_volume(application.scene, np.ones((1, 4, 4), np.int16), ijk_to_ras(ct), "PET")
    layers = application.red.layers
    layers.SetForegroundVolumeID(pet.GetID())
    layers.SetForegroundOpacity(0.3)
    layers.SetCompositing(layers.Add)


def foreground(view):
    volume = view.node.GetScene().GetNodeByID(view.layers.GetForegroundVolumeID() or "")
    return volume and volume.GetName(), view.layers.GetForegroundOpacity(), view.layers.GetCompositing()


@pytest.mark.parametrize("how", ["untick", "leave the module"])
def test_hiding_the_glimpse_gives_the_users_foreground_back(bench, application, scene, ct, how):
    fuse_pet(application, ct)
    before = foreground(application.red), foreground(application.green)
    ask_about_liver(bench, ct)
    assert foreground(application.red)[0] == "LocVQA glimpse"
    bench.click("showGlimpse") if how == "untick" else bench.panel.exit()
    assert (foreground(application.red), foreground(application.green)) == before
    assert not [node for node in scene.GetNodes() if "glimpse" in (node.GetName() or "")]


def test_a_foreground_chosen_meanwhile_is_kept(bench, application, ct):
    ask_about_liver(bench, ct)
    fuse_pet(application, ct)
    bench.click("showGlimpse")
    assert foreground(application.red)[0] == "PET"


def test_a_view_of_another_volume_loses_the_glimpse(bench, application, scene, ct):
    ask_about_liver(bench, ct)
    other = add_volume(scene, np.ones((1, 4, 4), np.int16), ijk_to_ras(ct))
    application.green.layers.SetBackgroundVolumeID(other.GetID())
    bench.poll()
    assert (foreground(application.red)[0], foreground(application.green)[0]) == ("LocVQA glimpse", None)


def test_a_scene_saved_under_a_glimpse_opens_with_the_users_foreground(
    bench, application, scene, ct, tmp_path
):
    fuse_pet(application, ct)
    before = foreground(application.red)
    ask_about_liver(bench, ct)
    application.save_and_reopen(tmp_path / "scene.mrb")
    assert foreground(application.red) == before
    assert not [node for node in scene.GetNodes() if "glimpse" in (node.GetName() or "")]
