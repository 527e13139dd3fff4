"""An image file's header as a table of frames."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

from locvqa_core.imaging.scan import check_size
from locvqa_core.io.dicom.calibration import pixel_spacing, rescale, value_unit
from locvqa_core.io.dicom.records import Kind, SliceSource, Vector
from locvqa_core.io.dicom.tags import FrameTags, frame_count, nested, number, numbers, tags_by_frame, text

_TOMOGRAPHIC = {"CT", "MR", "PT"}
# Image types of pages of text, which some scanners store as CT slices, position and all.
_PAGE = re.compile(r"SCREEN ?SAVE|DOSE[ _-]?(INFO|REPORT)|\bPROT\b")

# What tells apart frames at one position: its name, its functional group, and its classic and enhanced tags.
DIMENSIONS = (
    ("echo time", "MREchoSequence", ("EchoTime", "EffectiveEchoTime")),
    ("echo", "MREchoSequence", ("EchoNumbers",)),
    ("image type", "MRImageFrameTypeSequence", ("ImageType", "FrameType")),
    ("b-value", "MRDiffusionSequence", ("DiffusionBValue",)),
    ("time point", "FrameContentSequence", ("TemporalPositionIdentifier", "TemporalPositionIndex")),
    ("trigger time", "CardiacSynchronizationSequence", ("TriggerTime", "NominalCardiacTriggerDelayTime")),
    ("stack", "FrameContentSequence", ("StackID",)),
    ("acquisition", "FrameContentSequence", ("AcquisitionNumber", "FrameAcquisitionNumber")),
)


@dataclass(frozen=True)
class Layout:
    """What neighbouring frames nearly always share. `dimensions` follows DIMENSIONS."""

    kind: Kind
    series_uid: str
    series_number: int | None
    series_description: str
    frame_of_reference_uid: str
    orientation: Vector | None
    spacing_xy_mm: Vector | None
    note: str | None
    dimensions: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Frame:
    """`position` is None unless the orientation and spacing are known too."""

    source: SliceSource
    layout: Layout
    position: Vector | None
    instance_number: float


def frames_of(dataset: Dataset, path: Path) -> list[Frame]:
    count = frame_count(dataset)
    check_size((count, dataset.Rows, dataset.Columns))
    file, instance_uid = str(path), text(dataset, "SOPInstanceUID")
    instance_number = number(dataset, "InstanceNumber") or 0
    frames = []
    for index, tags in enumerate(tags_by_frame(dataset)):
        spacing, note = pixel_spacing(tags)
        position, orientation = plane_of(tags, index) if spacing else (None, None)
        source = SliceSource(file, index + 1 if count > 1 else None, instance_uid, *rescale(tags))
        series_number = number(dataset, "SeriesNumber")
        layout = Layout(
            _kind(tags, source, has_geometry=position is not None),
            text(dataset, "SeriesInstanceUID"),
            None if series_number is None else int(series_number),
            text(dataset, "SeriesDescription"),
            text(dataset, "FrameOfReferenceUID"),
            orientation,
            spacing,
            note,
            tuple(_first_text(tags.within(group), keywords) for _, group, keywords in DIMENSIONS),
        )
        frames.append(Frame(source, _shared(layout), position, instance_number))
    return frames


def plane_of(tags: FrameTags, index: int) -> tuple[Vector, Vector] | tuple[None, None]:
    """A frame's position, and its row and column cosines."""
    dataset = tags.dataset
    holder = tags.within("PlanePositionSequence")
    position = numbers(holder, "ImagePositionPatient", 3)
    orientation = _cosines(tags.within("PlaneOrientationSequence"))
    if position and orientation and (holder is not dataset or frame_count(dataset) == 1):
        return position, orientation
    # Reconstructed SPECT states its first slice, and a signed step along the normal.
    detector = next(nested(dataset, "DetectorInformationSequence"), None)
    if detector is not None and "RECON TOMO" in text(dataset, "ImageType"):
        position, orientation = numbers(detector, "ImagePositionPatient", 3), _cosines(detector)
        if position and orientation and (step := number(dataset, "SpacingBetweenSlices")):
            normal = np.cross(orientation[:3], orientation[3:])
            return tuple((position + index * step * normal).tolist()), orientation
    return None, None


@lru_cache(maxsize=256)
def _shared(layout: Layout) -> Layout:
    """One object for equal layouts, which keeps the table of a large folder small."""
    return layout


def _first_text(dataset: Dataset, keywords: tuple[str, ...]) -> str:
    return next(filter(None, (text(dataset, keyword) for keyword in keywords)), "")


def _cosines(dataset: Dataset) -> Vector | None:
    cosines = numbers(dataset, "ImageOrientationPatient", 6)
    if cosines is None:
        return None
    row, column = cosines[:3], cosines[3:]
    lengths = math.hypot(*row), math.hypot(*column)
    skew = sum(a * b for a, b in zip(row, column, strict=True))
    if max(abs(lengths[0] - 1), abs(lengths[1] - 1), abs(skew)) > 0.02:
        return None
    return (*(value / lengths[0] for value in row), *(value / lengths[1] for value in column))


def _kind(tags: FrameTags, source: SliceSource, has_geometry: bool) -> Kind:
    dataset = tags.dataset
    modality, sop_class = text(dataset, "Modality").upper(), text(dataset, "SOPClassUID")
    photometric = text(dataset, "PhotometricInterpretation")
    image_type = text(dataset, "ImageType").upper()
    is_colour = photometric == "PALETTE COLOR" or dataset.get("SamplesPerPixel") == 3
    is_capture = f"{sop_class}.".startswith(f"{uid.SecondaryCaptureImageStorage}.")  # Or its multi-frame kin.
    is_measured = dataset.BitsAllocated > 8 and (has_geometry or (source.slope, source.intercept) != (1, 0))
    is_page = bool(_PAGE.search(image_type))
    is_picture = is_colour or modality == "US" or is_page or (is_capture and not is_measured)
    is_slice = modality in _TOMOGRAPHIC and has_geometry and not (is_picture or is_capture)
    is_localizer = "LOCALIZER" in image_type
    burned_in = text(dataset, "BurnedInAnnotation").upper()
    return Kind(
        study_uid=text(dataset, "StudyInstanceUID"),
        sop_class_uid=sop_class,
        modality=modality or None,
        rows=dataset.Rows,
        columns=dataset.Columns,
        unit=None if is_picture or is_localizer else value_unit(tags, modality),
        is_colour=is_colour,
        is_picture=is_picture,
        inverted=photometric == "MONOCHROME1",
        is_localizer=is_localizer,
        may_show_text=burned_in == "YES" or is_page or (burned_in != "NO" and not is_slice),
        refusal=_refusal(dataset, image_type, modality in _TOMOGRAPHIC and not (has_geometry or is_picture)),
    )


def _refusal(dataset: Dataset, image_type: str, lacks_geometry: bool) -> str | None:
    if "MOSAIC" in image_type:
        return "The image is a mosaic of many slices. Convert the series to NIfTI, as with dcm2niix."
    if "TotalPixelMatrixRows" in dataset and frame_count(dataset) > 1:
        return "The image is a tiled whole-slide image. Export the part of interest as PNG or TIFF."
    if lacks_geometry and frame_count(dataset) > 1:
        return (
            f"The file's {frame_count(dataset)} frames have no position, orientation or spacing, so their "
            "3D geometry is unknown. Export it again with its functional groups."
        )
    return None
