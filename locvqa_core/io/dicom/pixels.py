"""Decoding one frame of a DICOM file."""

import re
import tempfile
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import apply_color_lut, apply_modality_lut, as_pixel_options, get_decoder

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import require_finite
from locvqa_core.io.dicom.jpeg import is_sound_jpeg
from locvqa_core.io.dicom.records import SliceSource
from locvqa_core.io.dicom.tags import frame_count
from locvqa_core.io.failures import damaged, native_messages

# GDCM may end the process on damaged data, so it gets only what nothing else decodes.
_PLUGINS: dict[str, str] = {
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "pillow",
    uid.JPEGLossless: "gdcm",
    uid.JPEGLosslessSV1: "gdcm",
    uid.JPEGLSLossless: "pyjpegls",
    uid.JPEGLSNearLossless: "pyjpegls",
    uid.JPEG2000Lossless: "pillow",
    uid.JPEG2000: "pillow",
    uid.RLELossless: "pydicom",
} | dict.fromkeys(uid.UncompressedTransferSyntaxes, "")
_HIGH_THROUGHPUT = (uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K)
# libjpeg fills in what it cannot decode, and says so only on stderr. A few spare bytes are padding.
_CORRUPT = re.compile(rb"[Pp]remature end|bad Huffman|\d{3} extraneous")


def decode_slice(dataset: Dataset, source: SliceSource) -> np.ndarray:
    """[y, x] in modality units, or [y, x, 3] as 8-bit RGB."""
    stored = stored_frame(dataset, (source.frame_number or 1) - 1, source.path)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return _from_palette(stored, dataset)
    if stored.ndim == 3:
        return (stored >> max(dataset.BitsStored - 8, 0)).astype(np.uint8)
    if dataset.get("ModalityLUTSequence"):
        return apply_modality_lut(stored.astype(np.int64), dataset)
    return require_finite(_rescaled(stored, source.slope, source.intercept))


def stored_frame(dataset: Dataset, index: int, path: Path) -> np.ndarray:
    """Stored values, masked to BitsStored; colour as RGB."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in _HIGH_THROUGHPUT:
        syntax = dataset.file_meta.TransferSyntaxUID = uid.JPEG2000  # Pillow's OpenJPEG reads both.
    if syntax not in _PLUGINS:
        raise InputError(f"The compression '{syntax.name}' is not supported. Export the series uncompressed.")
    plugin = _PLUGINS[syntax]
    if dataset.BitsAllocated == 1 and not plugin and dataset.Rows * dataset.Columns % 8:
        return _unaligned_bits(dataset, index)
    if syntax == uid.JPEGExtended12Bit and dataset.BitsStored > 8:
        plugin = "gdcm"
    elif syntax in uid.JPEG2000TransferSyntaxes:
        is_deep_colour = dataset.SamplesPerPixel > 1 and dataset.BitsStored > 8
        plugin = "gdcm" if is_deep_colour or _compressed(dataset, index)[4:8] == b"jP  " else plugin
    elif plugin == "pyjpegls" and b"\xff\xd9" not in _compressed(dataset, index):
        raise damaged(path, "DICOM")  # The decoder takes seconds to notice that the end is missing.
    if plugin != "gdcm":
        return _decode(dataset, index, syntax, plugin)
    if syntax in uid.JPEGTransferSyntaxes and not is_sound_jpeg(_compressed(dataset, index), dataset):
        raise damaged(path, "DICOM")
    with native_messages() as messages:
        is_extended = syntax == uid.JPEGExtended12Bit
        frame = _twelve_bit_jpeg(dataset, index) if is_extended else _decode(dataset, index, syntax, plugin)
        messages.seek(0)
        if _CORRUPT.search(messages.read()):
            raise damaged(path, "DICOM")
    return frame


def _compressed(dataset: Dataset, index: int) -> bytes:
    return get_frame(dataset.PixelData, index, number_of_frames=frame_count(dataset))


def _decode(dataset: Dataset, index: int, syntax: uid.UID, plugin: str) -> np.ndarray:
    options = as_pixel_options(dataset)
    options.setdefault("planar_configuration", 0)
    frame = get_decoder(syntax).as_array(dataset, index=index, decoding_plugin=plugin, **options)[0]
    return frame.astype(frame.dtype.newbyteorder("="), copy=False)


def _unaligned_bits(dataset: Dataset, index: int) -> np.ndarray:
    """pydicom 3.0 reads one byte too few of a frame that starts within a byte."""
    count = dataset.Rows * dataset.Columns
    first_byte, first_bit = divmod(index * count, 8)
    packed = np.frombuffer(dataset.PixelData, np.uint8)[first_byte : first_byte + count // 8 + 2]
    bits = np.unpackbits(packed, bitorder="little")[first_bit : first_bit + count]
    return bits.reshape(dataset.Rows, dataset.Columns)


def _twelve_bit_jpeg(dataset: Dataset, index: int) -> np.ndarray:
    """SimpleITK gets a file of the bare frame, so that it neither rescales nor inverts."""
    import SimpleITK

    bare = Dataset()
    bare.file_meta = dataset.file_meta
    bare.SOPClassUID, bare.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    for keyword in ("Rows", "Columns", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation"):
        bare[keyword] = dataset[keyword]
    bare.SamplesPerPixel, bare.PhotometricInterpretation = dataset.SamplesPerPixel, "MONOCHROME2"
    bare.PixelData = encapsulate([_compressed(dataset, index)])
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "frame.dcm")
        bare.save_as(file, enforce_file_format=True)
        frame = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(str(file), imageIO="GDCMImageIO"))
    return frame.reshape(dataset.Rows, dataset.Columns)


def _from_palette(stored: np.ndarray, dataset: Dataset) -> np.ndarray:
    colours = apply_color_lut(stored, dataset)[..., :3]
    if colours.dtype == np.uint8 or dataset.RedPaletteColorLookupTableDescriptor[2] == 8:
        return colours.astype(np.uint8)
    if not dataset.original_encoding[1] and "RedPaletteColorLookupTableData" in dataset:
        colours = colours.byteswap()  # pydicom reads these tables as little-endian.
    return (colours >> 8).astype(np.uint8)


def _rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    if (slope, intercept) == (1, 0):
        return stored
    values = stored * slope + intercept
    are_whole = stored.dtype.kind != "f" and slope.is_integer() and intercept.is_integer()
    if are_whole and values.min() >= -(2**15) and values.max() < 2**15:
        return values.astype(np.int16)
    return values.astype(np.float32 if stored.itemsize <= 2 else np.float64)
