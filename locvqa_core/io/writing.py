"""Writing voxels and geometry, and nothing else that a scan's file held."""

from pathlib import Path

import nibabel
import numpy as np
import SimpleITK
from PIL import Image

from locvqa_core.files import replacing
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.io.placement import shifted
from locvqa_core.io.volume import LPS_FROM_RAS


def write_scan(scan: Scan, folder: Path) -> None:
    """As image.tif for a picture, else image.nii.gz, either of which `read_scan` opens as it was."""
    with replacing(folder / ("image.tif" if scan.is_picture else "image.nii.gz")) as scratch:
        if scan.is_picture:
            first, *others = map(Image.fromarray, scan.array)
            first.save(scratch, save_all=True, append_images=others, compression="tiff_deflate")
            return
        affine = None if scan.affine is None else LPS_FROM_RAS @ scan.affine
        image = nibabel.Nifti1Image(scan.array.T, affine, dtype=scan.array.dtype)
        if affine is None:
            image.header.set_zooms([step or 1 for step in scan.spacing_mm])
        image.to_filename(scratch)


def write_segment(region: Region, path: Path) -> None:
    """As a .seg.nrrd, which Slicer opens too. Without geometry to place it by, it has the scan's size."""
    affine = region.scan.affine
    image = SimpleITK.GetImageFromArray((region.mask if affine is None else region.crop).astype(np.uint8))
    if affine is not None:
        spacing_mm = np.linalg.norm(affine[:3, :3], axis=0)
        image.SetSpacing(spacing_mm.tolist())
        image.SetDirection((affine[:3, :3] / spacing_mm).ravel().tolist())
        image.SetOrigin(shifted(affine, region.offset_zyx)[:3, 3].tolist())
    fields = {"ID": "Segment_1", "Name": " ".join(region.name.split()), "Layer": "0", "LabelValue": "1"}
    for key, value in fields.items():
        image.SetMetaData(f"Segment0_{key}", value)
    with replacing(path) as scratch:
        SimpleITK.WriteImage(image, str(scratch), useCompression=True)
