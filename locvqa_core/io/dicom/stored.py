"""The stored values of a DICOM file, decoded a frame at a time."""

import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels import as_pixel_options, get_decoder
from pydicom.pixels.utils import get_expected_length

from locvqa_core.errors import InputError
from locvqa_core.files import needing_room
from locvqa_core.io.dicom.files import pixel_bytes
from locvqa_core.io.dicom.jpeg import is_safe_for_gdcm, is_whole_jpeg, jpeg_2000_codestream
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
_MOST_RLE_EXPANSION = 64
_PADDING_BYTES = 512  # Some writers fill a last block.


class StoredFrames:
    """Takes over a data set's pixel data. Any number of threads may decode at once."""

    def __init__(self, dataset: Dataset, path: Path) -> None:
        self.dataset, self._path = dataset, path
        syntax = dataset.file_meta.TransferSyntaxUID
        self._syntax = uid.JPEG2000 if syntax in _HIGH_THROUGHPUT else syntax  # Pillow's OpenJPEG reads both.
        if self._syntax not in _PLUGINS:
            raise InputError(f"The compression '{syntax.name}' is not supported. Export it uncompressed.")
        self._options: dict[str, Any] = {"planar_configuration": 0} | as_pixel_options(dataset)
        self._compressed: list[bytes] = []
        if _PLUGINS[self._syntax]:
            # Once for all frames: with no offset table, pydicom searches the whole file for each.
            self._compressed = list(generate_frames(dataset.PixelData, number_of_frames=frame_count(dataset)))
            del dataset.PixelData
            self._options |= {"number_of_frames": 1, "pixel_keyword": "PixelData"}
            self._options.pop("extended_offsets", None)
        else:
            self._check_length()

    @property
    def is_compressed(self) -> bool:
        return bool(self._compressed)

    def frame(self, index: int) -> np.ndarray:
        """Masked to BitsStored; colour as RGB."""
        dataset = self.dataset
        if self.is_compressed:
            frame = self._compressed[index]
            plugin = self._plugin_for(frame)
            return self._decompressed(self._checked(frame, plugin), plugin)
        if dataset.BitsAllocated == 1 and dataset.Rows * dataset.Columns % 8:
            return _unaligned_bits(dataset, index)
        return self._decode(dataset, index, "")

    def _check_length(self) -> None:
        """pydicom takes any excess for padding, and would shear an image whose width is misstated."""
        expected = get_expected_length(self.dataset)
        excess = len(pixel_bytes(self.dataset)) - expected
        if excess < 0:
            raise damaged(self._path, "DICOM")
        if excess > max(1, min(_PADDING_BYTES, expected // 32)):
            raise InputError(
                "The file is damaged: it has more pixel data than its rows, columns and frames hold. "
                "Export it again."
            )

    def _checked(self, frame: bytes, plugin: str) -> bytes:
        dataset = self.dataset
        if self._syntax in uid.JPEG2000TransferSyntaxes:
            frame = jpeg_2000_codestream(frame, dataset) or b""
            is_sound = bool(frame)
        elif self._syntax == uid.RLELossless:
            values = dataset.Rows * dataset.Columns * dataset.SamplesPerPixel
            is_sound = values * dataset.BitsAllocated // 8 <= _MOST_RLE_EXPANSION * len(frame)
        else:
            is_sound = is_whole_jpeg(frame, dataset) and (plugin != "gdcm" or is_safe_for_gdcm(frame))
        if not is_sound:
            raise damaged(self._path, "DICOM")
        return frame

    def _plugin_for(self, frame: bytes) -> str:
        """Pillow has 8 bits for JPEG and for colour, and fails on what some writers of JP2 boxes wrote."""
        is_colour_2000 = self._syntax in uid.JPEG2000TransferSyntaxes and self.dataset.SamplesPerPixel > 1
        is_deep = self.dataset.BitsStored > 8 and (is_colour_2000 or self._syntax == uid.JPEGExtended12Bit)
        is_boxed = self._syntax in uid.JPEG2000TransferSyntaxes and frame[4:8] == b"jP  "
        return "gdcm" if is_deep or is_boxed else _PLUGINS[self._syntax]

    def _decompressed(self, frame: bytes, plugin: str) -> np.ndarray:
        if plugin != "gdcm":
            return self._decode(encapsulate([frame]), 0, plugin)
        with native_messages() as messages:
            if self._syntax == uid.JPEGExtended12Bit:
                values = _twelve_bit_jpeg(self.dataset, frame)
            else:
                values = self._decode(encapsulate([frame]), 0, "gdcm")
            messages.seek(0)
            if _CORRUPT.search(messages.read()):
                raise damaged(self._path, "DICOM")
        return values

    def _decode(self, source: Dataset | bytes, index: int, plugin: str) -> np.ndarray:
        decoder = get_decoder(self._syntax)
        values = decoder.as_array(source, index=index, decoding_plugin=plugin, **self._options)[0]
        return values.astype(values.dtype.newbyteorder("="), copy=False)


def _unaligned_bits(dataset: Dataset, index: int) -> np.ndarray:
    """pydicom 3.0 reads one byte too few of a frame that starts within a byte."""
    count = dataset.Rows * dataset.Columns
    first_byte, first_bit = divmod(index * count, 8)
    packed = np.frombuffer(dataset.PixelData, np.uint8)[first_byte : first_byte + count // 8 + 2]
    bits = np.unpackbits(packed, bitorder="little")[first_bit : first_bit + count]
    return bits.reshape(dataset.Rows, dataset.Columns)


def _twelve_bit_jpeg(dataset: Dataset, frame: bytes) -> np.ndarray:
    """SimpleITK gets a file of the bare frame, so that it neither rescales nor inverts."""
    import SimpleITK

    bare = Dataset()
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = uid.JPEGExtended12Bit
    bare.SOPClassUID, bare.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    for keyword in ("Rows", "Columns", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation"):
        bare[keyword] = dataset[keyword]
    bare.SamplesPerPixel, bare.PhotometricInterpretation = dataset.SamplesPerPixel, "MONOCHROME2"
    bare.PixelData = encapsulate([frame])
    with needing_room(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "frame.dcm")
        bare.save_as(file, enforce_file_format=True)
        values = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(str(file), imageIO="GDCMImageIO"))
    return values.reshape(dataset.Rows, dataset.Columns)
