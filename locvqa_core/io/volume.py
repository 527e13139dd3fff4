"""What the readers of formats other than DICOM return, before it becomes a scan or regions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from locvqa_core.imaging.scan import Spacing

LPS_FROM_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels as the file holds them.

    Attributes:
        array: [z, y, x, component]; the components are colours, time points or segmentation layers.
        affine: 4x4, index (x, y, z) -> LPS mm; None without patient geometry.
        spacing_mm: Used only without an affine.
        fields: An NRRD header's keys and values.
    """

    array: np.ndarray
    affine: np.ndarray | None
    spacing_mm: Spacing = (None, None, None)
    is_colour: bool = False
    fields: Mapping[str, str] = field(default_factory=dict)
    picture_format: str | None = None

    @property
    def is_slicer_segmentation(self) -> bool:
        return "Segment0_ID" in self.fields or "Segment0_Name" in self.fields


def stated_spacing(spacing_mm: Sequence[float], slice_count: int) -> Spacing:
    """The spacing of a file with no patient geometry. Writers put 1 on every axis when they know none."""
    x, y, z = (float(step) if 0 < step < np.inf else None for step in (*spacing_mm, 0, 0)[:3])
    if slice_count == 1:
        z = None
    return (None, None, None) if {x, y, z} <= {1.0, None} else (x, y, z)
