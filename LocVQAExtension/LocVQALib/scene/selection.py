"""What the user is looking at and working on."""

from typing import Any

from LocVQALib.scene.nodes import Node, nodes_of
from LocVQALib.scene.patients import drawn_on
from LocVQALib.scene.regions import MARKUP_CLASSES, Markup, Segment
from LocVQALib.scene.volumes import is_colour

EDITOR_CLASS, EDITOR_TAG = "vtkMRMLSegmentEditorNode", "SegmentEditor"
OURS = "LocVQA.Regions"
# None occurs in the glimpse that such an image gets.
ON_GREY = [(0.0, 0.8, 1.0), (0.1, 0.9, 0.4), (0.3, 0.5, 1.0), (0.0, 0.6, 0.6)]
ON_COLOUR = [(1.0, 1.0, 1.0), (1.0, 0.6, 1.0), (0.7, 0.7, 0.7)]


def slice_views(scene: Any) -> list[tuple[Node, Node]]:
    """Each slice view's node and its layers, those in the current layout first."""
    layers = {node.GetLayoutName(): node for node in nodes_of(scene, "vtkMRMLSliceCompositeNode")}
    views = sorted(nodes_of(scene, "vtkMRMLSliceNode"), key=lambda view: not view.IsMappedInLayout())
    return [(view, layers[view.GetLayoutName()]) for view in views if view.GetLayoutName() in layers]


def volume_in_view(scene: Any) -> Node | None:
    """Where views show several volumes: the one being painted on, else the first view's."""
    views = slice_views(scene)
    visible = [(view, layers) for view, layers in views if view.IsMappedInLayout()] or views
    shown = [scene.GetNodeByID(layers.GetBackgroundVolumeID() or "") for _, layers in visible]
    shown = [volume for volume in shown if volume and volume.IsA("vtkMRMLScalarVolumeNode")]
    editor = scene.GetSingletonNode(EDITOR_TAG, EDITOR_CLASS)
    if editor and editor.GetSourceVolumeNode() in shown:
        return editor.GetSourceVolumeNode()
    return shown[0] if shown else None


def edited_segmentation(scene: Any) -> Node | None:
    editor = scene.GetSingletonNode(EDITOR_TAG, EDITOR_CLASS)
    return editor.GetSegmentationNode() if editor else None


def selected_segment(scene: Any) -> Segment | None:
    segmentation = edited_segmentation(scene)
    segment_id = _editor(scene).GetSelectedSegmentID() if segmentation else None
    if segmentation and segment_id and segmentation.GetSegmentation().GetSegment(segment_id):
        return Segment(segmentation, segment_id)
    return None


def select(segment: Segment) -> None:
    editor = _editor(segment.node.GetScene())
    editor.SetAndObserveSegmentationNode(segment.node)
    editor.SetSelectedSegmentID(segment.segment_id)


def select_a_loaded_segment(scene: Any) -> None:
    """As the Segment Editor module does on opening, unless that would bring another volume into view."""
    if edited_segmentation(scene) or not (volume := volume_in_view(scene)):
        return
    for node in nodes_of(scene, "vtkMRMLSegmentationNode"):
        if (segments := Segment.all_in(node)) and drawn_on(node) in (None, volume):
            select(segments[0])
            return


def markups(scene: Any) -> list[Markup]:
    found = (node for class_name in MARKUP_CLASSES for node in nodes_of(scene, class_name))
    return [Markup(node) for node in found if not node.GetHideFromEditors()]


def new_region(volume: Node) -> Segment:
    """Add an empty segment and select it. It gets its own segmentation, so the brush erases nobody's work."""
    scene = volume.GetScene()
    ours = (node for node in nodes_of(scene, "vtkMRMLSegmentationNode") if node.GetAttribute(OURS))
    node = next((node for node in ours if drawn_on(node) is volume), None) or _new_segmentation(volume)
    taken = {segment.name for segment in Segment.all_in(node)}
    name = next(name for n in range(1, len(taken) + 2) if (name := f"Region {n}") not in taken)
    colours = ON_COLOUR if is_colour(volume) else ON_GREY
    colour = colours[len(taken) % len(colours)]
    segment = Segment(node, node.GetSegmentation().AddEmptySegment("", name, colour))
    select(segment)
    _editor(scene).SetAndObserveSourceVolumeNode(volume)
    return segment


def _new_segmentation(volume: Node) -> Node:
    scene = volume.GetScene()
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", scene.GenerateUniqueName("LocVQA regions"))
    node.SetAttribute(OURS, "true")
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0.15)  # The glimpse has to show through.
    node.GetDisplayNode().SetSliceIntersectionThickness(2)
    return node


def _editor(scene: Any) -> Node:
    """The Segment Editor's state, which its widget follows."""
    editor = scene.GetSingletonNode(EDITOR_TAG, EDITOR_CLASS)
    if editor is None:
        editor = scene.CreateNodeByClass(EDITOR_CLASS)
        editor.UnRegister(None)
        editor.SetSingletonTag(EDITOR_TAG)
        editor = scene.AddNode(editor)
    return editor
