"""Keeping copies of validation and test pictures out of training, whatever their name, size or encoding."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from locvqa_core.datasets.open_questions import vqa_rad
from locvqa_core.datasets.open_questions.items import Item, Split
from locvqa_core.datasets.question_set_pictures import read_picture_scan
from locvqa_core.transforms.whole_image import as_picture

THUMBNAIL_PIXELS = 48
SAME_PICTURE = 0.98  # the 42 pictures that VQA-RAD shares with VQA-Med 2019 correlate by 0.998 or more


class HeldOut:
    def __init__(self, items: Iterable[Item]) -> None:
        held = {
            (item.picture, item.source == vqa_rad.NAME and item.split is Split.TEST): None
            for item in items
            if item.split is not Split.TRAINING
        }
        self._is_rad_test = np.array([is_rad_test for _, is_rad_test in held], bool)
        self._prints = np.array([_fingerprint(path) for path, _ in held]).reshape(-1, THUMBNAIL_PIXELS**2)

    def holds(self, item: Item) -> bool:
        """VQA-RAD is split by question, so its test pictures stay in its own training, and only there."""
        copies = self._prints @ _fingerprint(item.picture) >= SAME_PICTURE
        return bool((copies & ~self._is_rad_test if item.source == vqa_rad.NAME else copies).any())


def _fingerprint(path: Path) -> np.ndarray:
    """A thumbnail's fine detail, of unit length. Its coarse shape is that of every scan of the body part."""
    scan = read_picture_scan(path)
    grey = Image.fromarray(as_picture(scan, scan.slice(0))).convert("L")
    small = np.array(grey.resize((THUMBNAIL_PIXELS,) * 2, Image.Resampling.BILINEAR), np.float32)
    detail = (small - ndimage.gaussian_filter(small, 2)).ravel()
    return detail / (np.linalg.norm(detail) + 1e-6)
