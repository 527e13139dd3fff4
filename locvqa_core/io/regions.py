"""Opening a region file of any supported format."""

import json
from os import PathLike
from pathlib import Path

import numpy as np
from scipy import ndimage

from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.io.nifti import read_nifti
from locvqa_core.io.placement import place


def read_regions(path: str | PathLike[str], scan: Scan) -> list[Region]:
    """One Region for each label of a NIfTI label map."""
    path = Path(path)
    volume = read_nifti(path)
    assert volume.affine is not None and scan.affine is not None
    labels = volume.array[..., 0].astype(np.uint16)
    index = path.parent.parent / "dataset.json"
    names = json.loads(index.read_bytes())["labels"] if index.is_file() else {}
    regions = []
    for value, box in enumerate(ndimage.find_objects(labels), 1):
        if box is None:
            continue
        crop, start, name = (
            labels[box] == value,
            [s.start for s in box],
            names.get(str(value), f"label {value}"),
        )
        if np.allclose(volume.affine, scan.affine, atol=1e-3):
            regions.append(Region.from_crop(scan, crop, start, name))
        else:
            affine = volume.affine.copy()
            affine[:, 3] = volume.affine @ [*start[::-1], 1]
            regions.append(place(crop, affine, scan, name))
    return regions
