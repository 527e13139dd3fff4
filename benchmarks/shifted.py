"""Copy a Decathlon set whose scans are cropped around their finding, so that its place no longer tells.

    python -m benchmarks.shifted sarcoma_ct sarcoma_shifted

Along each axis, one side loses a random part of its margin. The slices then lie anywhere on a field of air.
"""

import argparse
import shutil
from pathlib import Path

import nibabel
import numpy as np

from locvqa_core.imaging.region import bounding_box

AIR_HU = -1000
FIELD = 1.5  # of the original width


def shifted(image: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Both are [x, y, z]."""
    kept = []
    for part, size in zip(bounding_box(labels) or (), labels.shape, strict=True):
        cut_start = random.random() < 0.5
        kept.append(
            slice(random.integers(part.start + 1), None)
            if cut_start
            else slice(random.integers(part.stop, size + 1))
        )
    spare = (FIELD * np.array(labels.shape[:2])).astype(int) - labels[tuple(kept)].shape[:2]
    before = random.integers(spare + 1)
    padding = [*zip(before, spare - before, strict=True), (0, 0)]
    return [
        np.pad(each[tuple(kept)], padding, constant_values=fill)
        for each, fill in [(image, AIR_HU), (labels, 0)]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    options, random = parser.parse_args(), np.random.default_rng(0)
    options.out.mkdir()
    shutil.copyfile(options.source / "dataset.json", options.out / "dataset.json")
    for path in sorted(options.source.glob("labelsT?/*.nii.gz")):
        names = [Path(path.parent.name.replace("labels", kind), path.name) for kind in ("images", "labels")]
        image, labels = (nibabel.Nifti1Image.from_filename(options.source / name) for name in names)
        for name, voxels in zip(
            names, shifted(np.asarray(image.dataobj), np.asarray(labels.dataobj), random), strict=True
        ):
            (options.out / name).parent.mkdir(exist_ok=True)
            nibabel.Nifti1Image(voxels, image.affine).to_filename(options.out / name)


if __name__ == "__main__":
    main()
