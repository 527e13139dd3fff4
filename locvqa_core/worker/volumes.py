"""From a viewer's volume to a Scan.

Slicer gives every image an origin, axes and a spacing, making them up where the file has none, and keeps no
record of having done so. The file is asked where it can be; otherwise made-up geometry is known by its look.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, StrictBool, StrictFloat, StrictStr

import locvqa_core as lv
from locvqa_core.imaging.scan import Scan, Spacing, check_affine, spacing_of

Row = Annotated[list[StrictFloat], Field(min_length=4, max_length=4)]
Matrix = Annotated[list[Row], Field(min_length=4, max_length=4)]

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")
# Slicer saves any image in these formats, made-up geometry included.
VOLUME_SUFFIXES = (".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd")
ALWAYS_CALIBRATED = ("CT", "MR", "PT")
UNKNOWN: Spacing = (None, None, None)

NO_GEOMETRY = "The image has no patient geometry of its own, so the one that Slicer gave it was not used."
WARPED = "The volume is under a non-linear transform, so its voxels have no one size. Harden it to measure."
SCALED = "Sizes include the scaling of the volume's transform."


@dataclass(frozen=True)
class Description:
    """What the viewer knows of a volume.

    Attributes:
        own_affine: Index (x, y, z) -> LPS mm, without the volume's transforms.
        affine: The same with them; the nearest affine if `is_warped`.
        file: The file that it was loaded from, or one of them.
    """

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    own_affine: Matrix
    affine: Matrix
    is_warped: StrictBool = False
    modality: StrictStr | None = None
    unit: StrictStr | None = None
    file: StrictStr | None = None

    @property
    def own_spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(np.array(self.own_affine, float)[:3, :3], axis=0)

    @property
    def is_unplaced(self) -> bool:
        """At the origin and along the axes, where Slicer puts an image that has no position."""
        own = np.array(self.own_affine, float)[:3]
        return np.allclose(np.abs(own), np.eye(3, 4) * self.own_spacing_mm[:, None])

    def file_ends_with(self, suffixes: tuple[str, ...]) -> bool:
        return (self.file or "").lower().endswith(suffixes)


def scan_of(voxels: np.ndarray, described: Description) -> Scan:
    if voxels.ndim < 3:
        raise lv.InputError("The volume has fewer than three axes. Send a single slice as [1, y, x].")
    for affine in (described.own_affine, described.affine):
        check_affine(np.array(affine, float))
    source = _read_source(described)
    if source and not described.file_ends_with(VOLUME_SUFFIXES):
        is_picture, has_geometry = source.is_picture, source.affine is not None
    else:
        is_picture = _looks_like_picture(voxels, described)
        has_geometry = not (is_picture or _looks_uncalibrated(voxels, described))
        has_geometry &= source is None or source.affine is not None
    return Scan.from_array(
        voxels,
        modality=described.modality or (source.modality if source else None),
        unit=described.unit or (source.unit if source else None),
        is_picture=is_picture,
        **(_geometry(voxels, described) if has_geometry else _no_geometry(source, described)),
    )


def _read_source(described: Description) -> Scan | None:
    # A placed volume's file has nothing to add, and reading it would decode every voxel again.
    if not described.file or (described.file_ends_with(VOLUME_SUFFIXES) and not described.is_unplaced):
        return None
    try:
        return lv.read_scan(described.file) if Path(described.file).is_file() else None
    except (lv.InputError, OSError):
        return None


def _looks_like_picture(voxels: np.ndarray, described: Description) -> bool:
    if described.file_ends_with(PICTURE_SUFFIXES) or voxels.ndim == 4:
        return True
    # Slicer turns a picture's dots per inch into a spacing, so for a lone slice any spacing will do.
    flat_or_unit = len(voxels) == 1 or np.allclose(described.own_spacing_mm, 1)
    return voxels.dtype == np.uint8 and described.is_unplaced and flat_or_unit


def _looks_uncalibrated(voxels: np.ndarray, described: Description) -> bool:
    if described.modality in ALWAYS_CALIBRATED:
        return False
    has_unit_pixels = np.allclose(described.own_spacing_mm[:2], 1)
    if described.modality:
        return has_unit_pixels or described.is_unplaced
    if len(voxels) == 1:
        return has_unit_pixels
    is_default = described.is_unplaced and np.allclose(described.own_spacing_mm, 1)
    return is_default and not described.file_ends_with(VOLUME_SUFFIXES)


def _geometry(voxels: np.ndarray, described: Description) -> dict[str, Any]:
    affine = np.array(described.affine, float)
    if described.is_warped:
        return {"affine": affine, "spacing_mm": UNKNOWN, "notes": (WARPED,)}
    shape_zyx = (voxels.shape[0], voxels.shape[1], voxels.shape[2])
    own, shown = (spacing_of(np.array(each, float), shape_zyx) for each in (described.own_affine, affine))
    is_scaled = not np.allclose(np.array(own, float), np.array(shown, float), rtol=1e-3, equal_nan=True)
    return {"affine": affine, "notes": (SCALED,) if is_scaled else ()}


def _no_geometry(source: Scan | None, described: Description) -> dict[str, Any]:
    """A radiograph can state its pixel size and no position. That holds while the viewer agrees with it."""
    stated = source.spacing_mm if source and source.affine is None else UNKNOWN
    agreed = [
        mm if mm and np.isclose(mm, shown, rtol=1e-3) else None
        for mm, shown in zip(stated, described.own_spacing_mm, strict=True)
    ]
    return {"spacing_mm": tuple(agreed), "notes": (NO_GEOMETRY,)}
