"""Sizes and intensities of a region, exact from its voxels."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from locvqa_core.errors import Declined
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan, require_finite

_NEGLIGIBLE_FRACTION = 0.001
_PROJECTIONS = ("CR", "DX", "MG", "XA", "RF", "IO", "PX", "RG")
_PLANE_NAMES = ("sagittal", "coronal", "axial")


class Quantity(StrEnum):
    VOLUME = "volume"
    AREA = "area"
    LONG_AXIS = "long axis"
    SHORT_AXIS = "short axis"
    DIAMETER_3D = "3D diameter"
    MEAN = "mean"
    STANDARD_DEVIATION = "standard deviation"
    MINIMUM = "minimum"
    MAXIMUM = "maximum"
    RANGE = "range"


@dataclass(frozen=True)
class Measurement:
    """`text` is the value as it is shown ("12.3 mL"); `detail` says how it was taken."""

    value: float
    unit: str | None
    text: str
    detail: str


_IN_PLANE = (Quantity.AREA, Quantity.LONG_AXIS, Quantity.SHORT_AXIS)
_SPATIAL = (Quantity.VOLUME, Quantity.DIAMETER_3D)


def measure(region: Region, quantity: Quantity) -> Measurement:
    """Sizes decode no slice, and intensities only those that the region touches.

    Raises:
        Declined: The scan lacks the spacing or values for it, or part of the region is off the scan.
    """
    quantity = Quantity(quantity)
    if quantity in _IN_PLANE:
        result = _in_plane(region, quantity)
    elif quantity in _SPATIAL:
        result = _spatial(region, quantity)
    else:
        result = _intensity(region, quantity)
    if region.fraction_off_scan <= _NEGLIGIBLE_FRACTION:
        return result
    cut = f"{100 * region.fraction_off_scan:.3g}% of the region lies outside the scan"
    # A 3D mask on a lone slice is asked about that slice.
    if quantity in _SPATIAL or (quantity in _IN_PLANE and region.scan.shape_zyx[0] > 1):
        raise Declined(f"{cut}, so its {quantity} is unknown. That of the part on the scan is {result.text}.")
    return replace(result, detail=f"{result.detail} {cut}, and is not counted.")


def _spatial(region: Region, quantity: Quantity) -> Measurement:
    steps_mm = _steps_mm(region.scan, quantity)
    if region.scan.spacing_mm[2] is None:
        raise Declined(
            f"The image has no slice spacing, so its {quantity} is unknown. Ask for the area or long axis."
        )
    if quantity is Quantity.VOLUME:
        voxel_mm3 = abs(float(np.linalg.det(steps_mm)))
        count = region.voxel_count
        return _measurement(count * voxel_mm3 / 1000, "mL", f"{count:,} voxels of {_rounded(voxel_mm3)} mm³.")
    from locvqa_core.imaging.diameters import diameter_3d_mm

    detail = "The largest distance across the region in any direction, from edge to edge."
    return _measurement(diameter_3d_mm(region.crop, steps_mm), "mm", detail)


def _in_plane(region: Region, quantity: Quantity) -> Measurement:
    all_steps_mm = _steps_mm(region.scan, quantity)
    axis, plane_name = _measuring_plane(region, all_steps_mm)
    planes, steps_mm = np.moveaxis(region.crop, axis, 0), np.delete(all_steps_mm, axis, axis=0)
    if quantity is Quantity.AREA:
        counts = np.array([np.count_nonzero(plane) for plane in planes])
        index = int(counts.argmax())
        value, unit = counts[index] * np.linalg.norm(np.cross(*steps_mm)), "mm²"
        how = (
            f"{counts[index]:,} pixels, the largest cross-section,"
            if len(planes) > 1
            else f"{counts[index]:,} pixels"
        )
    else:
        value, index = _axis_length_mm(planes, steps_mm, quantity)
        unit, how = "mm", "The longest line from edge to edge"
        if quantity is Quantity.SHORT_AXIS:
            how = "The longest line at right angles to the long axis"
    where = f"in the {plane_name}"
    if region.scan.shape_zyx[axis] > 1:
        where += f" at {'zyx'[axis]} = {region.offset_zyx[axis] + index}"
    detail = f"{how} {where}."
    if region.scan.modality in _PROJECTIONS:
        detail += " A radiograph magnifies, so the true size may be smaller."
    elif region.scan.modality == "US":
        detail += " The scale holds inside the 2D ultrasound picture only."
    return _measurement(value, unit, detail)


def _axis_length_mm(planes: np.ndarray, steps_mm: np.ndarray, quantity: Quantity) -> tuple[float, int]:
    """The length, and the index of its plane. Among equally long axes, the largest short axis counts."""
    from locvqa_core.imaging.diameters import are_largest, long_axis_mm, short_axis_mm

    lengths = np.array([long_axis_mm(plane, steps_mm) for plane in planes])
    if quantity is Quantity.LONG_AXIS:
        return lengths.max(), int(lengths.argmax())
    distinct = {
        np.packbits(planes[index]).tobytes(): int(index) for index in np.flatnonzero(are_largest(lengths))
    }
    return max((short_axis_mm(planes[index], steps_mm), index) for index in distinct.values())


def _steps_mm(scan: Scan, quantity: Quantity) -> np.ndarray:
    """3x3: a voxel's step along z, y and x. An unknown z step is a placeholder."""
    x, y, z = scan.spacing_mm
    if x is None or y is None:
        raise Declined(
            f"The image does not state its pixel spacing, so its {quantity} in millimetres is unknown. "
            "Use the original DICOM if it is calibrated."
        )
    return np.diag([z or 1.0, y, x]) if scan.affine is None else scan.affine[:3, 2::-1].T


def _measuring_plane(region: Region, steps_mm: np.ndarray) -> tuple[int, str]:
    """The crop axis across the grid's most axial planes, or across the one plane that the region lies in."""
    if region.scan.affine is None:
        return 0, "image plane"
    normals = np.abs(np.linalg.inv(steps_mm).T)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    candidates = [axis for axis in range(3) if region.crop.shape[axis] == 1] or [0, 1, 2]
    if region.scan.spacing_mm[2] is None:
        candidates = [0]
    axis = max(candidates, key=lambda axis: normals[axis, ::-1].round(5).tolist())
    name, tilt = _PLANE_NAMES[normals[axis].argmax()], math.degrees(math.acos(min(normals[axis].max(), 1)))
    return axis, f"{name} plane" if tilt < 1 else f"grid's plane {tilt:.0f}° from {name}"


def _intensity(region: Region, quantity: Quantity) -> Measurement:
    scan = region.scan
    if scan.is_colour:
        raise Declined(f"A colour picture has no single intensity, so its {quantity} cannot be measured.")
    counts, means, variances, minima, maxima = np.array(
        [_slice_statistics(region, index) for index, plane in enumerate(region.crop) if plane.any()]
    ).T
    mean = np.average(means, weights=counts)
    low, high = minima.min(), maxima.max()
    value = {
        Quantity.MEAN: mean,
        Quantity.STANDARD_DEVIATION: math.sqrt(np.average(variances + (means - mean) ** 2, weights=counts)),
        Quantity.MINIMUM: low,
        Quantity.MAXIMUM: high,
        Quantity.RANGE: high - low,
    }[quantity]
    result = _measurement(value, scan.unit, f"Over {int(counts.sum()):,} voxels.{_meaning(scan)}")
    if quantity is Quantity.RANGE:
        return replace(result, text=f"{_rounded(low)} to {_with_unit(high, scan.unit)}")
    return result


def _slice_statistics(region: Region, index: int) -> tuple[float, ...]:
    plane = region.scan.slice(region.offset_zyx[0] + index)
    values = require_finite(plane[region.box[1:]][region.crop[index]].astype(float))
    return values.size, values.mean(), values.var(), values.min(), values.max()


def _meaning(scan: Scan) -> str:
    if scan.is_picture:
        meaning = " The values are display brightness, not a physical quantity."
    elif scan.unit is None:
        meaning = " The file names no unit."
    else:
        meaning = " This is activity concentration, not SUV." if scan.unit == "Bq/mL" else ""
    return meaning + (" Low values are shown bright." if scan.inverted else "")


def _measurement(value: float, unit: str | None, detail: str) -> Measurement:
    return Measurement(float(value), unit, _with_unit(value, unit), detail)


def _with_unit(value: float, unit: str | None) -> str:
    return f"{_rounded(value)} {unit or ''}".strip()


def _rounded(value: float) -> str:
    """One decimal, or three significant digits for a small value; never an exponent."""
    if abs(value) >= 10:
        return np.format_float_positional(value, precision=1, trim="-")
    return np.format_float_positional(value + 0.0, precision=3, fractional=False, trim="-")
