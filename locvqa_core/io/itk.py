"""NRRD and MetaImage, through SimpleITK."""

import math
import re
from pathlib import Path

import numpy as np
import SimpleITK

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import MAX_VOXELS, check_size
from locvqa_core.io.failures import damaged, native_messages, reading
from locvqa_core.io.volume import Volume, stated_spacing

_ANATOMICAL_SPACES = re.compile(r"(left|right).(anterior|posterior).superior|RAS|LAS|LPS", re.IGNORECASE)
_MM_PER_UNIT = {"um": 1e-3, "µm": 1e-3, "micron": 1e-3, "microns": 1e-3, "cm": 10.0, "m": 1e3}
_MAX_HEADER_LINES = 200


def read_itk(path: Path, is_nrrd: bool) -> Volume:
    kind = "NRRD" if is_nrrd else "MetaImage"
    with reading(path, kind), native_messages() as messages:
        header = _header(path)
        reader = SimpleITK.ImageFileReader()
        reader.SetImageIO("NrrdImageIO" if is_nrrd else "MetaImageIO")
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
        columns, rows, slices = (*reader.GetSize(), 1, 1)[:3]
        check_size((slices, rows, columns))
        if math.prod(reader.GetSize()) * reader.GetNumberOfComponents() > MAX_VOXELS:
            raise InputError(f"The file holds more than {MAX_VOXELS:,} values. Save one volume of it.")
        image = reader.Execute()
        messages.seek(0)
        if re.search(rb"not read completely|[Uu]ncompress failed", messages.read()):
            raise damaged(path, kind)
        array = SimpleITK.GetArrayFromImage(image)
        array = array.reshape(-1, slices, rows, columns, image.GetNumberOfComponentsPerPixel())
        array = np.moveaxis(array, 0, -2).reshape(slices, rows, columns, -1)
        fields = {key: _text(image.GetMetaData(key)) for key in image.GetMetaDataKeys()}
        # A list of three 8-bit channels is how ITK writes colour; Slicer marks layers and time as "list".
        is_colour = array.dtype == np.uint8 and image.GetNumberOfComponentsPerPixel() in (3, 4)
        is_colour = is_colour and not re.search("list|time", header.get("kinds", ""))
        mm_per_unit = _MM_PER_UNIT.get(
            header.get("space units", "").replace('"', " ").strip().split(" ")[0], 1.0
        )
        spacing_mm = np.array(image.GetSpacing()[:3]) * mm_per_unit
        if image.GetDimension() < 3 or not _states_orientation(header):
            return Volume(array, None, stated_spacing(spacing_mm.tolist(), slices), is_colour, fields)
        affine = np.eye(4)
        affine[:3, :3] = np.reshape(image.GetDirection(), (image.GetDimension(), -1))[:3, :3] * spacing_mm
        affine[:3, 3] = np.array(image.GetOrigin()[:3]) * mm_per_unit
        return Volume(array, affine, is_colour=is_colour, fields=fields)


def _header(path: Path) -> dict[str, str]:
    """The fields as written. ITK fills in an orientation that the file never stated."""
    fields = {}
    with path.open("rb") as stream:
        for _ in range(_MAX_HEADER_LINES):
            line = stream.readline(2**16).decode(errors="replace").strip()
            if not line or line.startswith("ElementDataFile"):
                break
            if field := re.fullmatch(r"([\w ]+?) ?[:=] (.*)", line):
                fields[field[1].lower()] = field[2].strip()
    return fields


def _states_orientation(header: dict[str, str]) -> bool:
    if _ANATOMICAL_SPACES.match(header.get("space", "")):
        return "space directions" in header
    return bool(header.keys() & {"transformmatrix", "orientation", "rotation"})


def _text(value: str) -> str:
    """SimpleITK passes bytes that are not UTF-8 as surrogates, which cannot be printed."""
    return value.encode(errors="surrogateescape").decode(errors="replace")
