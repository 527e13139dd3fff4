"""Writing small image files."""

import nibabel
import numpy as np
import SimpleITK


def write_nifti(path, array_zyx, affine_lps):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(array_zyx.T, np.diag([-1, -1, 1, 1]) @ affine_lps), path)
    return path


def write_itk(path, array_zyx, affine_lps, compress=False):
    image = SimpleITK.GetImageFromArray(array_zyx)
    spacing = np.linalg.norm(affine_lps[:3, :3], axis=0)
    image.SetSpacing(spacing)
    image.SetDirection((affine_lps[:3, :3] / spacing).ravel())
    image.SetOrigin(affine_lps[:3, 3])
    SimpleITK.WriteImage(image, path, compress)
    return path


def write_nrrd(path, array, *fields):
    """8-bit, with exactly these header lines."""
    sizes = " ".join(map(str, array.shape[::-1]))
    header = [
        "NRRD0004",
        "type: uchar",
        f"dimension: {array.ndim}",
        f"sizes: {sizes}",
        "encoding: raw",
        *fields,
    ]
    path.write_bytes("\n".join([*header, "", ""]).encode() + array.astype(np.uint8).tobytes())
    return path


def truncate(path, size):
    path.write_bytes(path.read_bytes()[:size])
    return path
