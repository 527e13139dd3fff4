"""Moving a mask from its own grid to a scan's."""

import itertools

import numpy as np
from scipy import ndimage

from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan


def place(crop: np.ndarray, affine: np.ndarray, scan: Scan, name: str) -> Region:
    """The scan's voxels whose centres lie in a bool [z, y, x] mask with this index -> LPS affine."""
    assert scan.affine is not None
    to_scan = (np.linalg.inv(scan.affine) @ affine)[np.ix_([2, 1, 0, 3], [2, 1, 0, 3])]
    corners = np.array([(*c, 1) for c in itertools.product(*((-0.5, n - 0.5) for n in crop.shape))])
    reached = (corners @ to_scan.T)[:, :3]
    start = np.clip(np.ceil(reached.min(0)), 0, np.subtract(scan.shape_zyx, 1)).astype(int)
    stop = np.clip(np.floor(reached.max(0)) + 1, start + 1, scan.shape_zyx).astype(int)
    to_crop = np.linalg.inv(to_scan)
    placed = ndimage.affine_transform(
        crop, to_crop[:3, :3], (to_crop @ [*start, 1])[:3], tuple(stop - start), order=0, mode="grid-constant"
    )
    return Region.from_crop(scan, placed, start.tolist(), name)
