"""NRRD and MetaImage headers as they are written. ITK fills in what a file never stated."""

import os
import re
import sys
from pathlib import Path

_MAX_LINES = 50_000  # Slicer writes a dozen for each segment.
_NRRD_FIELD, _METAIMAGE_FIELD = re.compile(r"([\w ]+): (.*)"), re.compile(r"(\w+)\s*[=:](.*)")
_ANATOMICAL_SPACES = re.compile(r"(left|right).(anterior|posterior).superior|RAS|LAS|LPS", re.IGNORECASE)
_MM_PER_UNIT = {"um": 1e-3, "µm": 1e-3, "micron": 1e-3, "microns": 1e-3, "cm": 10.0, "m": 1e3}


class ItkHeader:
    def __init__(self, path: Path, is_nrrd: bool) -> None:
        self._path = path
        self._fields: dict[str, str] = {}
        with path.open("rb") as stream:
            for _ in range(_MAX_LINES):
                raw = stream.readline(2**16)
                line = raw.decode(errors="surrogateescape").strip()
                if field := (_NRRD_FIELD if is_nrrd else _METAIMAGE_FIELD).fullmatch(line):
                    self._fields[field[1].lower().replace(" ", "")] = field[2].strip()
                if not (line if is_nrrd else raw) or "elementdatafile" in self._fields:
                    break
            self._length = stream.tell()

    @property
    def data_file(self) -> Path:
        """The file with the voxels. It does not exist where the header lists or numbers several."""
        name = self._fields.get("datafile") or self._fields.get("elementdatafile") or "LOCAL"
        written = os.fsdecode(name.encode(errors="surrogateescape"))
        return self._path if name.upper() == "LOCAL" else self._path.parent / written

    @property
    def deflated_from(self) -> int | None:
        """Where in the data file the voxels start, if they are compressed and the header leaves no doubt."""
        fields = self._fields
        is_deflated = fields.get("encoding", "").lower() in ("gz", "gzip") or (
            fields.get("compresseddata", "").lower().startswith(("t", "1"))
        )
        if not is_deflated or fields.get("lineskip", "0") != "0" or fields.get("headersize", "0") != "0":
            return None
        return self._length if self.data_file == self._path else 0

    @property
    def deflated_bytes(self) -> int:
        """All that ITK will inflate, whether or not the voxels end there."""
        return int(self._fields.get("compresseddatasize", 0)) or sys.maxsize

    @property
    def states_orientation(self) -> bool:
        if _ANATOMICAL_SPACES.match(self._fields.get("space", "")):
            return "spacedirections" in self._fields
        return bool(self._fields.keys() & {"transformmatrix", "orientation", "rotation"})

    @property
    def mm_per_unit(self) -> float:
        return _MM_PER_UNIT.get(self._fields.get("spaceunits", "").strip('" ').partition('"')[0], 1.0)

    @property
    def has_layers(self) -> bool:
        """A list of three 8-bit channels is how ITK writes colour; Slicer marks layers and time as "list"."""
        return bool(re.search("list|time", self._fields.get("kinds", "")))
