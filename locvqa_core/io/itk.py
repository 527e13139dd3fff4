"""NRRD and MetaImage, through SimpleITK."""

import math
import re
from pathlib import Path

import numpy as np
import SimpleITK
from isal import isal_zlib

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import check_size
from locvqa_core.io.failures import check_holds, damaged, native_messages, reading
from locvqa_core.io.itk_headers import ItkHeader
from locvqa_core.io.volume import Volume, stated_spacing

_GZIP_OR_ZLIB = 32 + 15
_SPARE_BYTES = 2**24  # An NRRD header may skip another format's.


def read_itk(path: Path, is_nrrd: bool) -> Volume:
    kind = "NRRD" if is_nrrd else "MetaImage"
    with reading(path, kind), native_messages() as messages:
        header = ItkHeader(path, is_nrrd)
        image = _image(path, header, kind)
        messages.seek(0)
        if re.search(rb"not read completely|[Uu]ncompress failed", messages.read()):
            raise damaged(path, kind)
        columns, rows, slices = (*image.GetSize(), 1, 1)[:3]
        channels = image.GetNumberOfComponentsPerPixel()
        array = np.asarray(_Voxels(image)).reshape(-1, slices, rows, columns, channels)
        array = np.moveaxis(array, 0, -2).reshape(slices, rows, columns, -1)
        fields = {key: _text(image.GetMetaData(key)) for key in image.GetMetaDataKeys() if key.isascii()}
        is_colour = array.dtype == np.uint8 and channels in (3, 4) and not header.has_layers
        spacing_mm = np.array(image.GetSpacing()[:3]) * header.mm_per_unit
        if image.GetDimension() < 3 or not header.states_orientation:
            return Volume(array, None, stated_spacing(spacing_mm.tolist(), slices), is_colour, fields)
        affine = np.eye(4)
        affine[:3, :3] = np.reshape(image.GetDirection(), (image.GetDimension(), -1))[:3, :3] * spacing_mm
        affine[:3, 3] = np.array(image.GetOrigin()[:3]) * header.mm_per_unit
        return Volume(array, affine, is_colour=is_colour, fields=fields)


def _image(path: Path, header: ItkHeader, kind: str) -> SimpleITK.Image:
    if _text(str(path)) != str(path):  # SimpleITK would end the process.
        raise InputError("The name of the file or of a folder above it is not valid Unicode. Rename it.")
    data_file = header.data_file
    if data_file.exists() and not data_file.is_file():  # Opening a pipe would wait forever.
        raise damaged(path, kind)
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if kind == "NRRD" else "MetaImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    columns, rows, slices, *more = map(int, (*reader.GetSize(), 1, 1))
    value_bytes = SimpleITK.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    voxel_bytes = math.prod(more) * reader.GetNumberOfComponents() * value_bytes
    check_size((slices, rows, columns), voxel_bytes)
    if data_file.exists():
        byte_count = slices * rows * columns * voxel_bytes
        check_holds(data_file, byte_count, kind)
        start = header.deflated_from
        if start is not None and not _inflates(data_file, start, start + header.deflated_bytes, byte_count):
            raise damaged(path, kind)
    try:
        return reader.Execute()
    except RuntimeError as error:
        if re.search("Failed to allocate|bad.alloc", str(error)):
            raise MemoryError from error
        raise


def _inflates(path: Path, start: int, stop: int, byte_count: int) -> bool:
    """ITK stops once it has its voxels, short of the checksum, and so passes damaged ones."""
    inflater, size = isal_zlib.decompressobj(_GZIP_OR_ZLIB), 0
    with path.open("rb") as stream:
        stream.seek(start)
        while size <= byte_count + _SPARE_BYTES and (chunk := inflater.unused_data or stream.read(2**15)):
            if inflater.eof:  # A gzip file may have several members.
                inflater = isal_zlib.decompressobj(_GZIP_OR_ZLIB)
            size += len(inflater.decompress(chunk))
            if inflater.eof and size >= byte_count:
                return stream.tell() - len(inflater.unused_data) <= stop
    return False


class _Voxels:
    """Lends NumPy the image's own memory. Before SimpleITK 2.6, its view does not keep the image alive."""

    def __init__(self, image: SimpleITK.Image) -> None:
        self._image, self._view = image, SimpleITK.GetArrayViewFromImage(image)
        self.__array_interface__ = self._view.__array_interface__


def _text(value: str) -> str:
    """Bytes that are not UTF-8 arrive as surrogates, which cannot be printed."""
    return value.encode(errors="surrogateescape").decode(errors="replace")
