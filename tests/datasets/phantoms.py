"""A small Decathlon folder of made-up patients, each with a bright ball and a dark one."""

import json

import nibabel
import numpy as np

SECRET = "PlantedName"
SHAPE_XYZ = (56, 56, 8)


def write_phantoms(folder, training=5, test=2):
    entries = []
    for number in range(training + test):
        suffix = "Tr" if number < training else "Ts"
        entries.append({kind: f"./{kind}s{suffix}/{SECRET}{number}.nii.gz" for kind in ("image", "label")})
        for path, voxels in zip(entries[-1].values(), phantom(number), strict=True):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            nibabel.save(nibabel.Nifti1Image(voxels, np.diag([-1.6, -1.6, 6, 1])), folder / path)
    description = {
        "name": "phantoms",
        "licence": "CC0",
        "modality": {"0": "CT"},
        "labels": {"0": "background", "1": "kidney_left", "2": "cyst"},
        "training": entries[:training],
        "test": [entry["image"] for entry in entries[training:]],
    }
    (folder / "dataset.json").write_text(json.dumps(description))
    return folder


def phantom(seed):
    random = np.random.default_rng(seed)
    x, y, z = np.indices(SHAPE_XYZ)
    labels = np.zeros(SHAPE_XYZ, np.uint8)
    for label in (1, 2):
        centre_x, centre_y = random.uniform(10, 46, 2)
        labels[(np.hypot(x - centre_x, y - centre_y) < 6) & (z < 4)] = label
    return (np.array([-90, 220, -35])[labels] + random.normal(0, 5, SHAPE_XYZ)).astype(np.int16), labels
