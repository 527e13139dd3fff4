"""Sizes and intensities of a region, exact from its voxels."""

from dataclasses import dataclass
from enum import StrEnum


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
