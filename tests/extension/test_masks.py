import itertools

import numpy as np
import pytest
import slicer
import vtk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from LocVQALib.errors import InputError
from LocVQALib.scene.masks import finish
from LocVQALib.scene.regions import LABELMAP, Markup, Segment
from LocVQALib.scene.surfaces import SURFACE, filled
from skimage.measure import points_in_poly

import locvqa_core as lv
from tests.extension.scenery import (
    add_segment,
    add_volume,
    file_under_patient,
    look_up,
    mask_at,
    placement,
    put_under_matrix,
    put_under_warp,
    save,
    voxel_centres,
    whole_mask,
)

SHAPE = (14, 30, 36)
STRAIGHT = placement(spacing=(0.9, 1.1, 2.5), origin=(-16, -16, -16))
OBLIQUE = placement((12, -20, 33), (0.9, 1.1, 2.5), (-5, -22, -22))
STEPS_MM = np.array(list(itertools.product([-0.01, 0, 0.01], repeat=3)))


def blank(scene, to_ras=STRAIGHT):
    return add_volume(scene, np.zeros(SHAPE, np.int16), to_ras)


def test_overlapping_segments_keep_all_their_voxels_and_stay_as_they_were(scene):
    volume = blank(scene, OBLIQUE)
    masks = [mask_at(box, SHAPE) for box in (np.s_[2:6, 3:20, 4:9], np.s_[4:9, 10:12], np.s_[13, 29, 35])]
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    segments = [add_segment(scene, mask, OBLIQUE, str(n), node) for n, mask in enumerate(masks)]
    node.GetSegmentation().CollapseBinaryLabelmaps(False)
    assert node.GetSegmentation().GetNumberOfLayers() == 2
    before = [segment.stamp() for segment in segments], scene.GetNumberOfNodes()
    for segment, mask in zip(segments, masks, strict=True):
        assert np.array_equal(whole_mask(segment, volume), mask)
    assert ([segment.stamp() for segment in segments], scene.GetNumberOfNodes()) == before


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 10**6))
def test_a_voxel_is_in_the_mask_when_its_centre_is_in_the_segment(scene, seed):
    random = np.random.default_rng(seed)
    drawn = random.random((12, 16, 20)) < 0.5
    grid = placement(random.uniform(-40, 40, 3), random.uniform(0.6, 2.5, 3), random.uniform(-9, -5, 3))
    moves = [placement(random.uniform(-15, 15, 3), origin=random.uniform(-3, 3, 3)) for _ in range(2)]
    volume, segment = blank(scene, OBLIQUE), add_segment(scene, drawn, grid)
    put_under_matrix(volume, moves[0])
    put_under_matrix(segment.node, moves[1])
    centres = voxel_centres(SHAPE, moves[0] @ OBLIQUE)
    # Within a hundredth of a millimetre of a border, either side will do.
    nearby = np.array([look_up(drawn, moves[1] @ grid, centres + step) for step in STEPS_MM])
    mask = whole_mask(segment, volume)
    assert mask[nearby.all(axis=0)].all() and not mask[~nearby.any(axis=0)].any()
    assert nearby.all(axis=0).sum() > 0.8 * mask.sum() > 0


@pytest.mark.parametrize("warped", ["segment", "volume"])
def test_a_non_linear_transform_bends_the_mask(scene, warped):
    side = np.arange(-60, 64, 4.0)

    def bend(points):
        return np.interp(points[..., 1], side, 5 * np.sin(side / 7))[..., None] * np.array([1.0, 0, 0])

    drawn = mask_at(np.s_[3:9, 2:28, 14:19], SHAPE)
    volume, segment = blank(scene), add_segment(scene, drawn, STRAIGHT)
    put_under_warp(segment.node if warped == "segment" else volume, bend)
    centres = voxel_centres(SHAPE, STRAIGHT)
    expected = look_up(drawn, STRAIGHT, centres + bend(centres) * (-1 if warped == "segment" else 1))
    assert (expected != drawn).sum() > 500
    assert np.array_equal(whole_mask(segment, volume), expected)


def test_a_segment_partly_off_the_volume_says_how_much(scene):
    overhanging = add_segment(scene, np.ones((4, 5, 5), bool), STRAIGHT @ placement(origin=(2, 2, -1)))
    mask = finish(overhanging.mask(blank(scene)))
    assert (mask.voxel_count, mask.fraction_off_scan) == (75, 0.25)


def test_empty_and_outlying_segments_are_told_apart(scene):
    volume = blank(scene)
    with pytest.raises(InputError, match="is empty"):
        whole_mask(add_segment(scene, np.zeros(SHAPE, bool), STRAIGHT), volume)
    with pytest.raises(InputError, match="outside the volume"):
        whole_mask(add_segment(scene, np.ones(SHAPE, bool), placement(origin=(500, 0, 0))), volume)


def add_surface(scene, source):
    source.Update()
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.SetSourceRepresentationToClosedSurface()
    return Segment(node, node.AddSegmentFromClosedSurfaceRepresentation(source.GetOutput(), "Shape"))


@pytest.mark.parametrize(
    "source",
    [
        vtk.vtkParametricFunctionSource(parametric_function=vtk.vtkParametricTorus()),
        vtk.vtkCubeSource(x_length=2.1, y_length=1.3, z_length=1.7),
    ],
    ids=["ring", "quadrangles"],
)
def test_a_surface_is_filled_a_slice_at_a_time_as_slicer_fills_it_at_once(scene, source):
    volume = blank(scene, placement((12, -20, 33), (0.09, 0.11, 0.25), (-0.5, -2.2, -2.2)))
    segment = add_surface(scene, source)
    surface = segment.node.GetClosedSurfaceInternalRepresentation(segment.segment_id)
    assert sum(1 for _ in filled(surface, np.diag([1, 1, 0.01, 1]), "Shape")) > 200
    ours = whole_mask(segment, volume)
    segment.node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    assert segment.node.CreateBinaryLabelmapRepresentation()
    assert ours.sum() > 500 and np.array_equal(ours, whole_mask(segment, volume))


def test_a_surface_in_micrometres_is_refused_before_it_is_filled(scene):
    with pytest.raises(InputError, match="far larger"):
        whole_mask(add_surface(scene, vtk.vtkSphereSource(radius=9000)), blank(scene))


def test_a_fractional_labelmap_is_filled_in_a_copy(scene):
    volume, segment = (
        blank(scene),
        add_surface(scene, vtk.vtkSphereSource(radius=9, phi_resolution=30, theta_resolution=30)),
    )
    expected, segmentation = whole_mask(segment, volume), segment.node.GetSegmentation()
    segment.node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    assert segmentation.CreateRepresentation("Fractional labelmap")
    segmentation.SetSourceRepresentationName("Fractional labelmap")
    segmentation.RemoveRepresentation(SURFACE)
    assert (whole_mask(segment, volume) != expected).sum() < 0.1 * expected.sum()
    assert not segmentation.ContainsRepresentation(SURFACE)


def test_a_surface_is_filled_without_converting_the_users_segmentation(scene):
    segment = add_surface(scene, vtk.vtkSphereSource(radius=9, theta_resolution=80, phi_resolution=80))
    node = segment.node
    parameters = node.GetSegmentation().SerializeAllConversionParameters()
    mask = whole_mask(segment, blank(scene, OBLIQUE))
    distance = np.linalg.norm(voxel_centres(SHAPE, OBLIQUE), axis=-1)
    assert mask[distance < 8.9].all() and not mask[distance > 9.1].any()
    assert not node.GetSegmentation().ContainsRepresentation(LABELMAP)
    assert node.GetSegmentation().SerializeAllConversionParameters() == parameters


def test_a_turned_roi_holds_the_voxels_that_slicer_says_are_inside(scene):
    volume, roi = blank(scene, OBLIQUE), scene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    roi.SetCenter(1, 2, -3)
    roi.SetSize(21, 9, 13)
    put_under_matrix(roi, placement((10, 25, -40), origin=(2, 0, 1)))
    expected = [roi.IsPointInROIWorld(point) for point in voxel_centres(SHAPE, OBLIQUE).reshape(-1, 3)]
    assert sum(expected) > 500
    assert whole_mask(Markup(roi), volume).ravel().tolist() == expected


def add_curve(scene, points_xyz, to_ras, smooth=False):
    curve = scene.AddNewNodeByClass("vtkMRMLMarkupsClosedCurveNode", "Outline")
    if not smooth:
        curve.SetCurveTypeToLinear()
    slicer.util.updateMarkupsControlPointsFromArray(curve, points_xyz @ to_ras[:3, :3].T + to_ras[:3, 3])
    return Markup(curve)


@pytest.mark.parametrize("across", [0, 1, 2])
def test_a_closed_curve_fills_one_layer_in_any_plane(scene, across):
    outline = np.array([(1.2, -3.4), (11.7, 2.1), (6.3, 6.2), (12.4, 11.6), (2.2, 12.3)])
    volume = blank(scene, OBLIQUE)
    curve = add_curve(scene, np.insert(outline, across, 5.2, axis=1)[:, ::-1], OBLIQUE)
    mask = whole_mask(curve, volume)
    layer = mask.take(5, axis=across)
    assert layer.ravel().tolist() == points_in_poly(list(np.ndindex(layer.shape)), outline).tolist()
    assert mask.sum() == layer.sum() > 50
    assert 0.05 < finish(curve.mask(volume)).fraction_off_scan < 0.2  # One corner is off the grid.


def roi_in(scene):
    roi = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    roi.SetSize(21, 9, 13)
    return Markup(roi)


SPECKLE = np.random.default_rng(0).random((12, 16, 20)) < 0.5
SAVED_REGIONS = {
    "twice as fine.seg.nrrd": lambda scene: add_segment(
        scene, SPECKLE, OBLIQUE @ placement(spacing=(0.5, 0.5, 0.5), origin=(3.25, 3.25, 3.25))
    ),
    "coarse and overhanging.seg.nrrd": lambda scene: add_segment(
        scene, SPECKLE, OBLIQUE @ np.diag([2, 2, 2, 1])
    ),
    "between two slices.seg.nrrd": lambda scene: add_segment(
        scene, SPECKLE[:1], OBLIQUE @ placement(spacing=(1, 1, 0.2), origin=(3, 3, 3.3))
    ),
    "roi.mrk.json": roi_in,
    "curve.mrk.json": lambda scene: add_curve(
        scene, np.array([(7.3, 7.1, 4), (27.2, 9.4, 4), (12.7, 23.2, 4)]), OBLIQUE, smooth=True
    ),
}


@pytest.mark.parametrize("name", SAVED_REGIONS)
def test_a_mask_equals_the_one_that_the_engine_reads_from_saved_files(scene, tmp_path, name):
    volume, region = blank(scene, OBLIQUE), SAVED_REGIONS[name](scene)
    mask, off_scan = whole_mask(region, volume), finish(region.mask(volume)).fraction_off_scan
    [read] = lv.read_regions(
        save(region.node, tmp_path / name), lv.read_scan(save(volume, tmp_path / "v.nrrd"))
    )
    assert np.array_equal(mask, read.mask) and (off_scan > 0) == (read.fraction_off_scan > 0)
    assert off_scan == pytest.approx(
        read.fraction_off_scan, rel=0.05, abs=0.003
    )  # each samples a box its own way


def test_markups_without_an_inside_are_refused(scene):
    volume = blank(scene)
    twisted = np.array([(2, 2, 2), (20, 2, 9), (20, 20, 2), (2, 20, 9)], float)
    with pytest.raises(InputError, match="one plane"):
        whole_mask(add_curve(scene, twisted, STRAIGHT), volume)
    with pytest.raises(InputError, match="three points"):
        whole_mask(add_curve(scene, twisted[:2], STRAIGHT), volume)
    with pytest.raises(InputError, match="no size"):
        whole_mask(Markup(scene.AddNewNodeByClass("vtkMRMLMarkupsROINode")), volume)


@pytest.mark.parametrize("known_by", ["its place in the hierarchy", "the volume it was drawn on"])
def test_another_patients_segmentation_is_refused(scene, known_by):
    volume, sibling, stranger = blank(scene), blank(scene), blank(scene)
    segment = add_segment(scene, np.ones(SHAPE, bool), STRAIGHT)
    file_under_patient(volume, "A")
    file_under_patient(sibling, "A")
    file_under_patient(stranger, "B")
    if known_by == "its place in the hierarchy":
        file_under_patient(segment.node, "A")
    else:
        segment.node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    assert whole_mask(segment, sibling).all()
    with pytest.raises(InputError, match="another patient"):
        whole_mask(segment, stranger)
