"""An image or volume, with the geometry that gives its voxels a place in the patient."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from locvqa_core.errors import InputError

Index3 = tuple[int, int, int]
Spacing = tuple[float | None, float | None, float | None]

MAX_VOXELS = 2**31  # 512 x 512 x 8,192
MAX_SLICE_PIXELS = 2**27  # 11,585 x 11,585
MAX_SLICES = 2**14
MAX_BYTES = 2**33


def check_size(shape_zyx: Index3, voxel_bytes: int = 1) -> None:
    """Refuse an image that is empty or past the size limits; call it before allocating."""
    slices, rows, columns = map(int, shape_zyx)
    size, voxels = f"{columns} x {rows} x {slices}", slices * rows * columns
    if min(slices, rows, columns, voxel_bytes) < 1:
        raise InputError(f"The image has no voxels ({size}). Export it again.")
    if rows * columns > MAX_SLICE_PIXELS or slices > MAX_SLICES or voxels > MAX_VOXELS:
        raise InputError(
            f"The image is too large ({size}): the limit is {MAX_VOXELS:,} voxels, "
            f"{MAX_SLICE_PIXELS:,} in a slice, and {MAX_SLICES:,} slices. Crop or downsample it."
        )
    if voxels * voxel_bytes > MAX_BYTES:
        raise InputError(
            f"The image is too large ({size}, with {voxel_bytes:,} bytes a voxel): the limit is "
            f"{MAX_BYTES >> 30} GB. Save one volume of it, in 16 bits."
        )


def gather(blocks: Iterable[np.ndarray], length: int) -> np.ndarray:
    """As np.concatenate, without holding the blocks. A later one may widen the type, as a slope can."""
    whole, at = np.empty(0), 0
    for block in blocks:
        dtype = np.result_type(whole.dtype, block.dtype) if at else block.dtype
        if not at or dtype != whole.dtype:
            earlier, whole = whole, np.empty((length, *block.shape[1:]), dtype)
            if at:
                whole[:at] = earlier[:at]
            del earlier
        whole[at : at + len(block)] = block
        at += len(block)
    return whole


@dataclass(frozen=True, eq=False)
class Scan:
    """Voxels in the file's own axes, decoded a slice at a time.

    Attributes:
        shape_zyx: Slices, rows and columns.
        decode: Gives slice z as [y, x] or [y, x, 3], in modality units.
        affine: 4x4, index (x, y, z) -> LPS mm; None without patient geometry.
        spacing_mm: Along x, y and z; None where unknown, as along z for a lone slice.
        modality: The DICOM code ("CT", "MR"), where the file names one.
        unit: Of the values ("HU", "Bq/mL"), where the file names one.
        is_picture: The values are display brightness (PNG, JPEG, a screen capture), not measurements.
        inverted: Low values are shown bright (MONOCHROME1). The values themselves are as stored.
        notes: What the reader set aside or assumed, for the user.
        source: The reader's own record of where the slices came from.
    """

    shape_zyx: Index3
    decode: Callable[[int], np.ndarray] = field(repr=False)
    affine: np.ndarray | None = None
    spacing_mm: Spacing = (None, None, None)
    modality: str | None = None
    unit: str | None = None
    is_colour: bool = False
    is_picture: bool = False
    inverted: bool = False
    notes: tuple[str, ...] = ()
    source: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_size(self.shape_zyx)
        if self.affine is not None:
            check_affine(self.affine)

    @classmethod
    def from_array(cls, array: np.ndarray, affine: np.ndarray | None = None, **facts: Any) -> "Scan":
        """Wrap [z, y, x] or [z, y, x, 3] voxels, which must not change afterwards.

        `facts` are the other attributes. Spacing is taken from the affine unless it is given.
        """
        array = np.asarray(array).view()
        array.flags.writeable = False
        if array.dtype.kind not in "biuf" or array.ndim < 3 or array.shape[3:] not in [(), (3,)]:
            raise InputError(
                f"A scan needs real numbers shaped [z, y, x] or [z, y, x, 3], not {array.dtype} "
                f"shaped {list(array.shape)}. Pass one volume; for a single slice, pass array[None]."
            )
        shape_zyx = (array.shape[0], array.shape[1], array.shape[2])
        if affine is not None:
            affine = np.array(affine, dtype=float)
            check_affine(affine)
            facts.setdefault("spacing_mm", spacing_of(affine, shape_zyx))
        scan = cls(shape_zyx, array.__getitem__, affine, is_colour=array.ndim == 4, **facts)
        vars(scan)["array"] = array
        return scan

    def with_voxels(self, array: np.ndarray, affine: np.ndarray | None) -> "Scan":
        """The same kind of image with other voxels. Without an affine it keeps its in-plane spacing."""
        facts = {name: getattr(self, name) for name in ("modality", "unit", "is_picture", "inverted")}
        if affine is None:
            facts["spacing_mm"] = (*self.spacing_mm[:2], None)
        return Scan.from_array(array, affine, **facts)

    def slice(self, z: int) -> np.ndarray:
        """Slice z as [y, x] or [y, x, 3], decoding no other. Any number of threads may call it at once."""
        return self.array[z] if "array" in vars(self) else self.decode(z)

    @cached_property
    def array(self) -> np.ndarray:
        """All voxels as [z, y, x] or [z, y, x, 3], read-only."""
        count = self.shape_zyx[0]
        array = gather((self.decode(z)[None] for z in range(count)), count)
        array.flags.writeable = False
        return array

    def has_grid_of(self, other: "Scan") -> bool:
        """Whether equal indices are the same place in both scans."""
        if self.shape_zyx != other.shape_zyx:
            return False
        if self.affine is None or other.affine is None:
            return self.affine is other.affine
        return np.allclose(self.affine, other.affine, atol=1e-3)


def spacing_of(affine: np.ndarray, shape_zyx: Index3) -> Spacing:
    """Spacing along x and y, and the distance between slice planes, which tilt makes less than the step."""
    x, y, z = affine[:3, :3].T
    normal = np.cross(x, y)
    between_slices = float(abs(z @ normal) / np.linalg.norm(normal)) if shape_zyx[0] > 1 else None
    return float(np.linalg.norm(x)), float(np.linalg.norm(y)), between_slices


def require_finite(values: np.ndarray) -> np.ndarray:
    """Pass voxels through unless any is NaN or infinite."""
    if values.dtype.kind == "f" and not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
        raise InputError(
            "The scan has NaN or infinite voxels. Replace them with the background value "
            "(-1000 for CT) and save it again."
        )
    return values


def check_affine(affine: np.ndarray) -> None:
    if affine.shape != (4, 4) or not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise InputError(
            "The scan's geometry is not an invertible 4x4 matrix: a spacing or direction is zero "
            "or not a number. Export the scan again."
        )
