"""The size of a pixel and the meaning of its value, where the file states them."""

from pydicom import Dataset

from locvqa_core.errors import InputError
from locvqa_core.io.dicom.records import Vector
from locvqa_core.io.dicom.tags import FrameTags, nested, number, numbers, text, values

_UNITS = {
    "HU": "HU",
    "BQML": "Bq/mL",
    "GML": "g/mL",
    "CM2ML": "cm²/mL",
    "CNTS": "counts",
    "CPS": "counts/s",
    "MGML": "mg/mL",
    "PCT": "%",
    "PCNT": "%",
}
_SPATIAL_2D, _CENTIMETRES = 1, 3


def pixel_spacing(tags: FrameTags) -> tuple[Vector | None, str | None]:
    """Millimetres along (x, y), and a note for the user if they need one."""
    if spacing := _spacing(tags.within("PixelMeasuresSequence"), "PixelSpacing"):
        return spacing, None
    if "SequenceOfUltrasoundRegions" in tags.dataset:
        return _ultrasound_spacing(tags.dataset)
    detector = tags.within("FramePixelDataPropertiesSequence")
    if spacing := _spacing(detector, "ImagerPixelSpacing") or _spacing(detector, "ImagePlanePixelSpacing"):
        return spacing, "The pixel size is the detector's, so anatomy is magnified."
    return None, None


def rescale(tags: FrameTags) -> tuple[float, float]:
    """Slope and intercept."""
    holder = tags.within("PixelValueTransformationSequence")
    slope, intercept = number(holder, "RescaleSlope"), number(holder, "RescaleIntercept")
    if (slope is None and values(holder, "RescaleSlope")) or (
        intercept is None and values(holder, "RescaleIntercept")
    ):
        raise InputError("The rescale slope or intercept is not a number. Export the series again.")
    return slope or 1.0, intercept or 0.0


def value_unit(tags: FrameTags, modality: str) -> str | None:
    if modality == "PT" and (unit := text(tags.dataset, "Units")):
        return _UNITS.get(unit.upper())
    holder = tags.within("PixelValueTransformationSequence")
    stated = text(holder, "RescaleType").upper()
    # CT may leave the type out only when it is HU. Some scanners spell it out, in several ways.
    if modality == "CT" and "RescaleIntercept" in holder and (not stated or stated.startswith("HOUN")):
        return "HU"
    return _UNITS.get(stated)


def _spacing(dataset: Dataset, keyword: str) -> Vector | None:
    rows_then_columns = numbers(dataset, keyword, 2)
    return rows_then_columns[::-1] if rows_then_columns and min(rows_then_columns) > 0 else None


def _ultrasound_spacing(dataset: Dataset) -> tuple[Vector | None, str | None]:
    scales = set()
    for region in nested(dataset, "SequenceOfUltrasoundRegions"):
        units = region.get("PhysicalUnitsXDirection"), region.get("PhysicalUnitsYDirection")
        if region.get("RegionSpatialFormat") != _SPATIAL_2D or units != (_CENTIMETRES, _CENTIMETRES):
            continue
        right, bottom = (number(region, f"RegionLocationMax{corner}") or 0 for corner in ("X1", "Y1"))
        if right > dataset.Columns or bottom > dataset.Rows:
            return None, "The ultrasound calibration lies outside the image, so the pixel size is unknown."
        scales.add(tuple(round(10 * abs(number(region, f"PhysicalDelta{axis}") or 0), 7) for axis in "XY"))
    if len(scales) > 1:
        return None, "The ultrasound image has parts at different scales, so the pixel size is unknown."
    if not scales or min(scale := scales.pop()) == 0:
        return None, None
    return scale, "The pixel size holds inside the 2D ultrasound picture only."
