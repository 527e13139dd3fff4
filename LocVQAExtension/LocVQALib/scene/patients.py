"""Whose data a node is, as far as the subject hierarchy knows."""

from LocVQALib.errors import InputError
from LocVQALib.scene.nodes import Node


def hierarchy_attribute(node: Node, name: str) -> str:
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    return hierarchy.GetItemAttribute(item, name) if item else ""


def drawn_on(node: Node) -> Node | None:
    """The volume that gave a segmentation its grid."""
    if not node.IsA("vtkMRMLSegmentationNode"):
        return None
    return node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole())


def require_same_patient(region_node: Node, volume: Node) -> None:
    patient = _patient(volume)
    others = {_patient(node) for node in (region_node, drawn_on(region_node)) if node}
    if patient and others - {None, patient}:
        raise InputError(
            f"'{region_node.GetName()}' belongs to another patient than '{volume.GetName()}'. "
            "Choose a region drawn on this patient's scan."
        )


def require_made_for(segmentation: Node, volume: Node) -> None:
    """The editor keeps its segmentation when the next scan is loaded, and nobody would notice."""
    require_same_patient(segmentation, volume)
    source = drawn_on(segmentation)
    if source and source is not volume and not (_patient(volume) and _patient(source)):
        raise InputError(
            f"'{segmentation.GetName()}' was drawn on '{source.GetName()}'. Choose the segmentation of "
            f"'{volume.GetName()}' in the Segment Editor or, if this one fits it too, make that volume its "
            "source with Specify geometry."
        )


def patient_of(node: Node) -> str | None:
    """The patient's ID or, without one, their name in the hierarchy."""
    patient = _patient(node)
    return (
        node.GetScene().GetSubjectHierarchyNode().GetItemName(patient)
        if isinstance(patient, int)
        else patient
    )


def _patient(node: Node) -> str | int | None:
    """The patient's ID, or the hierarchy's item for a patient without one."""
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    patient = hierarchy.GetItemAncestorAtLevel(item, "Patient") if item else None
    return (hierarchy.GetItemAttribute(patient, "DICOM.PatientID") or patient) if patient else None
