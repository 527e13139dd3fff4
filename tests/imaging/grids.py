"""Grids for tests: storage orders and oblique affines."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

storage_orders = st.tuples(st.permutations([0, 1, 2]), st.tuples(*[st.booleans()] * 3))
masks = arrays(bool, st.tuples(*[st.integers(2, 6)] * 3), fill=st.nothing()).filter(np.any)


@st.composite
def affines(draw):
    """Anisotropic, oblique and sheared."""
    random = np.random.default_rng(draw(st.integers(0, 10_000)))
    axes = np.diag(random.uniform(0.5, 4, 3))
    axes[1, 2] = random.uniform(-1, 1)
    return grid(Rotation.from_rotvec(random.normal(size=3)).as_matrix() @ axes, random.uniform(-200, 200, 3))


def grid(axes=(1, 1, 1), origin=(0, 0, 0)):
    affine = np.eye(4)
    affine[:3, :3] = np.diag(axes) if np.ndim(axes) == 1 else axes
    affine[:3, 3] = origin
    return affine


def stored_as(array, affine, order):
    """The same volume in the patient, with its [z, y, x] axes permuted and flipped."""
    permutation, flips = order
    affine = affine.copy()
    for axis in np.flatnonzero(flips):
        affine[:, 3] += affine[:, 2 - axis] * (array.shape[axis] - 1)
        affine[:, 2 - axis] *= -1
        array = np.flip(array, axis)
    columns = [2 - axis for axis in reversed(permutation)]
    return array.transpose(permutation), affine[:, [*columns, 3]]


def centres_lps(shape_zyx, affine):
    """[z, y, x, 3]."""
    return np.moveaxis(np.indices(shape_zyx)[::-1], 0, -1) @ affine[:3, :3].T + affine[:3, 3]


def centroid_lps(region):
    return centres_lps(region.scan.shape_zyx, region.scan.affine)[region.mask].mean(axis=0)
