"""NIfTI-1 and NIfTI-2, through nibabel, which keeps shear and NaN."""

import gzip
import logging
import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import MAX_VOXELS, check_size
from locvqa_core.io.failures import reading
from locvqa_core.io.volume import LPS_FROM_RAS, Volume, stated_spacing

# By the low three bits of xyzt_units. Files with no unit are in mm by convention.
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}

# nibabel prints every header field that it repairs.
logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)


def read_nifti(path: Path) -> Volume:
    with reading(path, "NIfTI"):
        if path.suffix.lower() != ".gz":
            return _volume(nibabel.load(path, mmap=False))
        with gzip.open(path) as stream:
            is_nifti2 = nibabel.Nifti2Header.may_contain_header(stream.read(540))
            stream.seek(0)
            volume = _volume((nibabel.Nifti2Image if is_nifti2 else nibabel.Nifti1Image).from_stream(stream))
            stream.read(1)  # Reaching the end is what makes gzip compare its checksum.
            return volume


def _volume(image: Any) -> Volume:
    columns, rows, slices = (*image.shape, 1, 1)[:3]
    check_size((slices, rows, columns))
    if math.prod(image.shape) > MAX_VOXELS:
        raise InputError(f"The file holds more than {MAX_VOXELS:,} values. Save one volume of it.")
    array = _values(image.dataobj).reshape((columns, rows, slices, -1), order="F").transpose(2, 1, 0, 3)
    is_colour = array.dtype.names is not None
    if is_colour:
        array = structured_to_unstructured(array)[..., :3].reshape(slices, rows, columns, -1)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    header = image.header
    mm_per_unit = _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    if len(image.shape) < 3 or not (header["sform_code"] or header["qform_code"]):
        return Volume(array, None, stated_spacing(header["pixdim"][1:4] * mm_per_unit, slices), is_colour)
    affine = LPS_FROM_RAS @ image.affine
    affine[:3] *= mm_per_unit
    return Volume(array, affine, is_colour=is_colour)


def _values(proxy: Any) -> np.ndarray:
    """nibabel would scale a 16-bit CT to 64 bits, which is a gigabyte for a long one."""
    if proxy.dtype.itemsize > 2 or (proxy.slope, proxy.inter) == (1, 0):
        return np.asarray(proxy)
    values = proxy.get_unscaled().astype(np.float32)
    values *= proxy.slope
    values += proxy.inter
    return values
