"""Opening a scan of any supported format."""

from os import PathLike
from pathlib import Path

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import Scan, require_finite
from locvqa_core.io.failures import FileError, reading
from locvqa_core.io.formats import Format, format_of, read_volume
from locvqa_core.io.volume import Volume


def read_scan(path: str | PathLike[str], series: str | None = None) -> Scan:
    """Open a DICOM folder or file, or a NIfTI, NRRD, MetaImage, PNG, JPEG or TIFF file.

    Args:
        series: Which DICOM series or stack, as `locvqa inspect` lists it; a series number will do.

    Raises:
        InputError: The input is damaged or ambiguous. A DICOM slice may raise it later, when it is decoded.
    """
    path = Path(path)
    kind = format_of(path)
    if kind is Format.DICOM:
        from locvqa_core.io.dicom.reader import read_dicom

        return read_dicom(path, series)
    if kind is Format.MARKUPS:
        raise FileError(
            path, "A JSON file holds no image. Pass Slicer markups as the region, with their scan."
        )
    if series is not None:
        raise FileError(path, "Only DICOM has series to choose from. Leave out --series.")
    volume = read_volume(path, kind)
    with reading(path, "an image"):
        return scan_of(volume)


def scan_of(volume: Volume) -> Scan:
    count = volume.array.shape[3]
    if count > (4 if volume.is_colour else 1):
        raise InputError(
            f"The file is 4D, with {count} time points or channels. Save the one to ask about as a 3D volume."
        )
    array = volume.array[..., :3] if volume.is_colour else volume.array[..., 0]
    facts = {"spacing_mm": volume.spacing_mm} if volume.affine is None else {}
    return Scan.from_array(
        require_finite(array),
        volume.affine,
        is_picture=bool(volume.picture_format) or volume.is_colour,
        **facts,
    )
