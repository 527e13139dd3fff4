"""Telling a mask from a scan, where nobody has said which a file is."""

import numpy as np

from locvqa_core.imaging.scan import Scan

_FEW_VALUES, _MOST_VALUES = 16, 256


def is_label_map(scan: Scan) -> bool:
    """Whole numbers, few of them or in flat patches. A scan has noise, but a picture may be smoothed."""
    most = _FEW_VALUES if scan.is_picture else _MOST_VALUES
    values: set[float] = set()
    for plane in scan.array:
        values.update(np.unique(plane @ [1 << 16, 1 << 8, 1] if scan.is_colour else plane).tolist())
        if len(values) > most or not all(value >= 0 and value % 1 == 0 for value in values):
            return False
    changes = sum(np.count_nonzero(plane[:, 1:] != plane[:, :-1]) for plane in scan.array)
    return bool(len(values) <= _FEW_VALUES or changes <= 0.3 * np.count_nonzero(scan.array))
