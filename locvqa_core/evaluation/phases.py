"""Simulated contrast phases, for data sets that hold only portal-venous scans."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from locvqa_core.datasets.labelled import LabelledScan
from locvqa_core.questions.vocabulary import without_side
from locvqa_core.transforms.enhancement import scale_enhancement

# Enhancement as a multiple of the portal-venous phase's: of all other tissue, then by structure.
GAINS: dict[str, tuple[float, dict[str, float]]] = {
    "unenhanced": (0.05, {"liver": 0.2, "spleen": 0.1}),
    "arterial": (
        0.7,
        {
            "aorta": 2.4,
            "liver": 0.4,
            "spleen": 1.1,
            "kidney": 1.1,
            "pancreas": 1.2,
            "inferior vena cava": 0.4,
            "portal vein and splenic vein": 0.5,
        },
    ),
}


def in_phase(labelled: LabelledScan, concepts: Sequence[str], phase: str) -> LabelledScan:
    default, by_structure = GAINS[phase]
    gains = np.array([default, *(by_structure.get(without_side(concept), default) for concept in concepts)])
    gains = np.pad(gains, (0, len(labelled.members) - len(gains)), constant_values=default)  # for overlaps
    scan = labelled.scan
    slices = zip(scan.array.astype(np.float32), labelled.labels, strict=True)
    changed = np.stack([scale_enhancement(values, labels, gains) for values, labels in slices])
    return replace(labelled, scan=scan.with_voxels(changed, scan.affine))
