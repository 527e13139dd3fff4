"""Telling a file's format, and loading only the library that reads it."""

from enum import Enum, auto
from pathlib import Path

from locvqa_core.io.failures import FileError, reading
from locvqa_core.io.volume import Volume


class Format(Enum):
    NIFTI = auto()
    NRRD = auto()
    METAIMAGE = auto()
    PICTURE = auto()
    MARKUPS = auto()
    DICOM = auto()


_ENDINGS = {
    Format.NIFTI: (".nii", ".nii.gz", ".hdr", ".img"),
    Format.NRRD: (".nrrd", ".nhdr"),
    Format.METAIMAGE: (".mha", ".mhd"),
    Format.PICTURE: (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"),
    Format.MARKUPS: (".json",),
}


def format_by_name(path: Path) -> Format | None:
    """DICOM has no reliable ending, so it is never the result."""
    return next((kind for kind, endings in _ENDINGS.items() if path.name.lower().endswith(endings)), None)


def image_stem(path: Path) -> str | None:
    """An image file's name without its ending; None for other files, and for the .img beside a .hdr."""
    kind = format_by_name(path)
    if kind is None or kind is Format.MARKUPS or path.suffix.lower() == ".img":
        return None
    return next(path.name[: -len(ending)] for ending in _ENDINGS[kind] if path.name.lower().endswith(ending))


def format_of(path: Path) -> Format:
    """Raises FileError for a path that is missing or of no supported format."""
    with reading(path, "an image"):
        if path.is_dir():
            return Format.DICOM
        if not path.is_file():
            raise FileError(path, "There is no such file or folder. Check the path.")
    named = format_by_name(path)
    if named and path.suffix.lower() != ".img":  # Some scanners name DICOM files .img.
        return named
    from locvqa_core.io.dicom.files import is_dicom

    with reading(path, "an image"):
        if is_dicom(path):
            return Format.DICOM
    if named:
        return named
    raise FileError(
        path,
        "The file is truncated, or not DICOM, NIfTI, NRRD, MetaImage, PNG, JPEG, TIFF or Slicer markups. "
        "Unpack it if it is an archive, or export it in one of these formats.",
    )


def read_volume(path: Path, kind: Format, is_mask: bool = False) -> Volume:
    if kind is Format.NIFTI:
        from locvqa_core.io.nifti import read_nifti

        return read_nifti(path, is_mask)
    if kind is Format.PICTURE:
        from locvqa_core.io.pictures import read_picture

        return read_picture(path, is_mask)
    from locvqa_core.io.itk import read_itk

    return read_itk(path, is_nrrd=kind is Format.NRRD)
