"""Opening a scan of any supported format."""

from os import PathLike
from pathlib import Path

from locvqa_core.imaging.scan import Scan, require_finite
from locvqa_core.io.failures import reading
from locvqa_core.io.nifti import read_nifti


def read_scan(path: str | PathLike[str], series: str | None = None) -> Scan:
    """Read a NIfTI file."""
    path = Path(path)
    volume = read_nifti(path)
    with reading(path, "an image"):
        return Scan.from_array(require_finite(volume.array[..., 0]), volume.affine)
