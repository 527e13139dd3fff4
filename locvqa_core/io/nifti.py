"""NIfTI-1 and NIfTI-2. nibabel reads the header, and keeps shear."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import nibabel
import numpy as np
from isal import igzip
from numpy.lib.recfunctions import structured_to_unstructured

from locvqa_core.imaging.scan import check_size, gather
from locvqa_core.io.failures import check_holds, reading
from locvqa_core.io.volume import LPS_FROM_RAS, Volume, stated_spacing

# By the low three bits of xyzt_units. Files with no unit are in mm by convention.
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_BLOCK_BYTES = 2**20

# nibabel prints every header field that it repairs.
logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)


def read_nifti(path: Path, is_mask: bool = False) -> Volume:
    with reading(path, "NIfTI"):
        if path.suffix.lower() in (".hdr", ".img"):
            pair = nibabel.load(path)
            data_file = Path(str(pair.file_map["image"].filename))
            with data_file.open("rb") as stream:
                return _volume(pair, data_file, stream, is_mask)
        with igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            is_nifti2 = nibabel.Nifti2Header.may_contain_header(stream.read(540))
            stream.seek(0)
            image = (nibabel.Nifti2Image if is_nifti2 else nibabel.Nifti1Image).from_stream(stream)
            volume = _volume(image, path, stream, is_mask)
            stream.read(_BLOCK_BYTES)  # Reaching the end is what makes gzip compare its checksum.
            return volume


def _volume(image: Any, data_file: Path, stream: IO[bytes], is_mask: bool) -> Volume:
    columns, rows, slices, *more = map(int, (*image.shape, 1, 1))
    proxy, volumes = image.dataobj, math.prod(more)
    check_size((slices, rows, columns), volumes * proxy.dtype.itemsize)
    count = volumes * slices * rows * columns
    check_holds(data_file, proxy.offset + count * proxy.dtype.itemsize, "NIfTI")
    blocks = _blocks(proxy, stream, count)
    array = gather(map(_narrowed, blocks) if is_mask else blocks, count)
    array = np.moveaxis(array.reshape(volumes, slices, rows, columns), 0, 3)
    is_colour = array.dtype.names is not None
    if is_colour:
        array = structured_to_unstructured(array)[..., :3].reshape(slices, rows, columns, -1)
    header = image.header
    mm_per_unit = _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    if len(image.shape) < 3 or not (header["sform_code"] or header["qform_code"]):
        return Volume(array, None, stated_spacing(header["pixdim"][1:4] * mm_per_unit, slices), is_colour)
    affine = LPS_FROM_RAS @ image.affine
    affine[:3] *= mm_per_unit
    return Volume(array, affine, is_colour=is_colour)


def _blocks(proxy: Any, stream: IO[bytes], count: int) -> Iterator[np.ndarray]:
    """The scaled values in file order. nibabel would hold them all twice, and scale a CT to 64 bits."""
    stream.seek(proxy.offset)
    step = _BLOCK_BYTES // proxy.dtype.itemsize
    for start in range(0, count, step):
        size = min(step, count - start)
        block = np.frombuffer(stream.read(size * proxy.dtype.itemsize), proxy.dtype, size)
        if (proxy.slope, proxy.inter) == (1, 0) or block.dtype.names:
            yield block.astype(block.dtype.newbyteorder("="), copy=False)
        else:
            values = block.astype(np.result_type(block.dtype, np.float32 if block.itemsize <= 2 else float))
            yield values * float(proxy.slope) + float(proxy.inter)


def _narrowed(block: np.ndarray) -> np.ndarray:
    """Masks are often saved as floats, at up to eight times the size."""
    if block.itemsize == 1 or block.dtype.kind not in "iuf":
        return block
    narrow = block.astype(np.uint8)
    return narrow if np.array_equal(narrow, block) else block
