"""The units of a batch: one scan with all that is asked about it, and what comes back."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISDIR
from typing import Any

from locvqa_core.files import digest
from locvqa_core.io.dicom.records import Series, Stack
from locvqa_core.io.itk_headers import ItkHeader
from locvqa_core.reports.tables import Row


@dataclass(frozen=True)
class Input:
    """A scan or region file. `name` is the UID or code that stands for it everywhere but in the key."""

    name: str
    paths: tuple[Path, ...]
    description: str = ""


@dataclass(frozen=True)
class Request:
    """Questions about each segment of a region file, or one segment, or with no file the whole scan."""

    questions: tuple[str, ...]
    region_file: Input | None = None
    segment: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Settings:
    """What a run asks of every worker."""

    model: str | None
    device: str
    engine_fingerprint: str
    segment_patterns: tuple[str, ...] = ()
    html: bool = False
    dicom: bool = False


@dataclass(frozen=True, repr=False)  # Dask logs a failed task's arguments.
class Job:
    """Attributes:

    series: For DICOM, the series with this job's stack alone.
    may_be_label_map: Nobody said that this file is a scan.
    """

    scan: Input
    requests: tuple[Request, ...]
    series: Series | None = None
    may_be_label_map: bool = False

    @property
    def stack(self) -> Stack | None:
        return self.series.stacks[0] if self.series else None

    @property
    def inputs(self) -> list[Input]:
        return [self.scan, *dict.fromkeys(ask.region_file for ask in self.requests if ask.region_file)]

    @property
    def slot(self) -> str:
        """The same from run to run, whatever is asked."""
        return digest(self.scan.paths, self.stack and self.stack.id)

    def fingerprint(self, settings: Settings) -> str:
        """Changes with anything that could change the result."""
        files = [path for each in self.inputs for path in each.paths]
        files += [companion for path in files for companion in _companions(path)]
        files += [source.path for source in self.stack.slices] if self.stack else []
        stamps = [_stamp(path) for path in dict.fromkeys(files)]
        wanted = (settings.engine_fingerprint, settings.segment_patterns, settings.html, settings.dicom)
        return digest(self.scan, self.requests, self.series, self.may_be_label_map, stamps, wanted)

    def row(self, **fields: Any) -> Row:
        if (stack := self.stack) is not None:
            fields["modality"] = stack.kind.modality
            if stack.id != stack.series_uid:
                fields["stack"] = ": ".join(
                    filter(None, [stack.id.removeprefix(f"{stack.series_uid}:"), stack.label])
                )
        return Row(self.scan.name, **fields)


@dataclass(frozen=True)
class Settled:
    """An input whose one row is known from its header: skipped, or an error."""

    input: Input
    row: Row


@dataclass(frozen=True)
class Result:
    """`rows` pairs each row with its overlay, if any; `files` are DICOM files by relative path."""

    rows: list[tuple[Row, bytes | None]]
    files: dict[str, bytes] = field(default_factory=dict)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    """The change time catches a replacement that kept the old modification time."""
    try:
        stat = path.stat()
    except (OSError, ValueError):
        return None
    return None if S_ISDIR(stat.st_mode) else (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def _companions(path: Path) -> list[Path]:
    """Other files that a reader may open with this one: a data set's label names, a header's voxels."""
    ending = path.suffix.lower()
    companions = [folder / "dataset.json" for folder in path.parents[:2]]
    if ending in (".hdr", ".img"):
        companions += [path.with_suffix(".hdr"), path.with_suffix(".img")]
    elif ending in (".mhd", ".nhdr") and path.is_file():
        with suppress(OSError, ValueError):
            companions.append(ItkHeader(path, is_nrrd=ending == ".nhdr").data_file)
    return companions
