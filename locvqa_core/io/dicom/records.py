"""What a folder's headers say. The records are small and picklable, and hold no patient tags."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from locvqa_core.imaging.scan import Index3, Spacing

Vector = tuple[float, ...]


@dataclass(frozen=True, slots=True)
class SliceSource:
    """Where one slice is stored. `frame_number` counts from 1, and is None in a single-frame file."""

    file: str
    frame_number: int | None
    sop_instance_uid: str
    slope: float = 1.0
    intercept: float = 0.0

    @property
    def path(self) -> Path:
        return Path(self.file)


@dataclass(frozen=True)
class Kind:
    """What all slices of a stack have in common.

    Attributes:
        is_picture: The values are display brightness (colour, ultrasound, a screen capture).
        may_show_text: Names may be burned into the pixels.
        refusal: Why images of this kind cannot be opened.
    """

    study_uid: str
    sop_class_uid: str
    modality: str | None
    rows: int
    columns: int
    unit: str | None
    is_colour: bool
    is_picture: bool
    inverted: bool
    is_localizer: bool
    may_show_text: bool
    refusal: str | None


@dataclass(frozen=True)
class Stack:
    """Evenly spaced parallel slices, one image, or one cine loop: what opens as one Scan.

    Attributes:
        id: The value for `--series`: the series UID, with ":2" and so on if the series has several stacks.
        label: What sets it apart from the series' other stacks, such as "echo time 7.65".
        slices: In the Scan's z order.
        affine: Rows of the Scan's affine.
        is_set_aside: A localizer or picture among a series' proper slices.
    """

    id: str
    label: str
    series_uid: str
    frame_of_reference_uid: str
    kind: Kind
    slices: tuple[SliceSource, ...]
    affine: tuple[Vector, ...] | None
    spacing_mm: Spacing
    is_set_aside: bool
    notes: tuple[str, ...]

    @property
    def study_uid(self) -> str:
        return self.kind.study_uid

    @property
    def shape_zyx(self) -> Index3:
        return len(self.slices), self.kind.rows, self.kind.columns


@dataclass(frozen=True)
class DamagedFile:
    """A file that cannot be read. `cause` holds no path; the UIDs are empty where they are lost."""

    path: Path
    cause: str
    series_uid: str = ""
    sop_instance_uid: str = ""
    may_be_slice: bool = True


@dataclass(frozen=True)
class Series:
    """The images that share a series UID.

    Attributes:
        ambiguity: Why the series is not one volume; None if just one stack is not set aside.
        damaged: Files that are, or may be, its slices. While there are any, its stacks do not open.
    """

    uid: str
    number: int | None
    description: str
    stacks: tuple[Stack, ...]
    ambiguity: str | None
    damaged: tuple[DamagedFile, ...] = ()

    @property
    def main_stacks(self) -> tuple[Stack, ...]:
        return tuple(stack for stack in self.stacks if not stack.is_set_aside)


class Match(IntEnum):
    """How firmly a region file belongs to a stack."""

    NONE = 0
    FRAME_OF_REFERENCE = 1
    SERIES = 2
    INSTANCES = 3


@dataclass(frozen=True)
class RegionFile:
    """A DICOM SEG or RTSTRUCT, as `modality` says."""

    path: Path
    modality: str
    sop_instance_uid: str
    series_uid: str
    segment_names: tuple[str, ...]
    frame_of_reference_uids: frozenset[str]
    referenced_series_uids: frozenset[str]
    referenced_instance_uids: frozenset[str]

    def match(self, stack: Stack) -> Match:
        """Any one link will do, as real files get the others wrong."""
        if any(source.sop_instance_uid in self.referenced_instance_uids for source in stack.slices):
            return Match.INSTANCES
        if stack.series_uid in self.referenced_series_uids:
            return Match.SERIES
        if stack.frame_of_reference_uid in self.frame_of_reference_uids:
            return Match.FRAME_OF_REFERENCE
        return Match.NONE


@dataclass(frozen=True)
class Document:
    """A DICOM object that is no image to ask about: a report, plan, dose grid or DICOMDIR."""

    path: Path
    sop_class_name: str
    series_uid: str


@dataclass(frozen=True)
class Listing:
    """Everything under a folder. `damaged` leaves out the files that a series lists itself."""

    series: tuple[Series, ...]
    region_files: tuple[RegionFile, ...]
    documents: tuple[Document, ...]
    damaged: tuple[DamagedFile, ...]
    other_files: tuple[Path, ...]
