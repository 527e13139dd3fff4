"""The 48 ways in which one volume can be stored."""

import numpy as np
from hypothesis import strategies as st

from locvqa_core import Scan

orders = st.tuples(st.permutations(range(3)), st.lists(st.booleans(), min_size=3, max_size=3))


def reorder(array, order):
    axes, flips = order
    return np.flip(array.transpose(axes), np.flatnonzero(flips))


def stored_as(scan, order):
    """The same voxels at the same places in the patient."""
    axes, flips = order
    old_from_new = np.diag([0.0, 0, 0, 1])
    for new, (old, flipped) in enumerate(zip(axes, flips, strict=True)):
        old_from_new[2 - old, 2 - new] = -1 if flipped else 1
        old_from_new[2 - old, 3] = scan.shape_zyx[old] - 1 if flipped else 0
    return Scan.from_array(reorder(scan.array, order), scan.affine @ old_from_new, modality=scan.modality)
