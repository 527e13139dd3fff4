"""What one labelled scan is like: all that training needs for choosing its settings."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError
from scipy import ndimage

from locvqa_core.datasets.features import Example
from locvqa_core.datasets.labelled import LabelledScan
from locvqa_core.files import digest, write_whole
from locvqa_core.transforms.appearance import appearance_of
from locvqa_core.transforms.axial import PLANES, AxialView, Plane

RECIPE = 1  # raise it when the facts change


class LabelFacts(BaseModel):
    """One concept in one scan. The last three are measured on the slice that holds the most of it.

    Attributes:
        diameter_pixels: Of its median separate piece.
        values: The 5th and 95th percentiles of the image under it.
        column_share: Where its centre lies across the image, from 0 to 1.
    """

    slices: int
    known_slices: int
    diameter_pixels: float = 0.0
    values: tuple[float, float] = (0.0, 0.0)
    column_share: float = 0.5


class ScanFacts(BaseModel):
    """`plane` is None for a block of cubic voxels, which suits any, and for an image without geometry."""

    shape: tuple[int, int, int]
    content_pixels: tuple[int, int]
    pixel_mm: tuple[float, float] | None
    plane: Plane | None
    tilt_degrees: float
    modality: str | None
    is_picture: bool
    is_colour: bool
    has_geometry: bool
    hounsfield_share: float
    overlap_share: float = 0.0
    labels: tuple[LabelFacts, ...] = ()

    def lacks(self, concept: int) -> bool:
        """Whether the whole scan is known to be without it."""
        return not self.labels[concept].slices and self.labels[concept].known_slices == self.shape[0]


def survey_path(example: Example, cache: Path) -> Path:
    return cache / f"{digest(example.content, RECIPE)}.json"


def survey(example: Example, cache: Path) -> ScanFacts:
    """Raises FileError for an example that cannot be used."""
    path = survey_path(example, cache)
    try:
        return ScanFacts.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        facts = _facts_of(example.read(PLANES))
    write_whole(path, facts.model_dump_json().encode())
    return facts


def _facts_of(labelled: LabelledScan) -> ScanFacts:
    scan, areas = labelled.scan, labelled.areas()
    view = AxialView.of(scan, PLANES)
    appearance = appearance_of(view)
    has_own_plane = scan.affine is not None and AxialView.of(scan, PLANES[::-1]).plane == view.plane
    overlapped = sum(np.count_nonzero(codes > areas.shape[1]) for codes in labelled.labels)
    return ScanFacts(
        shape=scan.shape_zyx,
        content_pixels=appearance.content_pixels,
        pixel_mm=None if view.pixel_mm is None else tuple(view.pixel_mm),
        plane=view.plane if has_own_plane else None,
        tilt_degrees=view.tilt_degrees,
        modality=scan.modality,
        is_picture=scan.is_picture,
        is_colour=scan.is_colour,
        has_geometry=scan.affine is not None,
        hounsfield_share=appearance.hounsfield_share,
        overlap_share=overlapped / areas.sum(axis=0)[areas.any(axis=0)].min() if overlapped else 0.0,
        labels=tuple(_label_facts(labelled, concept, own) for concept, own in enumerate(areas.T)),
    )


def _label_facts(labelled: LabelledScan, concept: int, areas: np.ndarray) -> LabelFacts:
    slices, known_slices = int(np.count_nonzero(areas)), int(labelled.known[:, concept].sum())
    if not slices:
        return LabelFacts(slices=0, known_slices=known_slices)
    z = int(areas.argmax())
    mask = labelled.mask(z, concept)
    pieces = np.bincount(ndimage.label(mask, np.ones((3, 3)))[0][mask])[1:]
    return LabelFacts(
        slices=slices,
        known_slices=known_slices,
        diameter_pixels=2 * np.sqrt(np.median(pieces) / np.pi),
        values=tuple(np.percentile(labelled.scan.slice(z)[mask], [5, 95])),
        column_share=(np.nonzero(mask)[1].mean() + 0.5) / mask.shape[1],
    )
