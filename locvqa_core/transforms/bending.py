"""Cutting a volume along a tilted, wavy sheet, which gives slices that no scan holds."""

import numpy as np
import torch
from torch.nn import functional

from locvqa_core.transforms.ct_augmentation import Sample
from locvqa_core.transforms.preprocessing import Canvas

KNOTS = 6
TILT = 0.13  # mm along the scan for each mm across it
WAVE_MM = (2.0, 12.0)
CONTEXT_SPREAD = 0.18


class Bender:
    """Holds a grey scan and its labels on the canvas."""

    def __init__(self, canvas: Canvas, labels: np.ndarray, slice_mm: float) -> None:
        self.preprocessing, self.slice_mm = canvas.preprocessing, slice_mm
        self.images = np.stack([canvas.image(canvas.view.slice(z)) for z in range(len(labels))])
        self.labels = np.stack([canvas.labels(each) for each in labels])

    def sample(self, z: int, random: np.random.Generator) -> Sample:
        """The image and label of a sheet about slice `z`, and of its neighbours: [3, row, column]."""
        gap_mm = self.preprocessing.context_mm * (1 + random.uniform(-CONTEXT_SPREAD, CONTEXT_SPREAD))
        heights_mm = self._sheet_mm(random) + gap_mm * np.array([-1, 0, 1])[:, None, None]
        places = (z + heights_mm / self.slice_mm).clip(0, len(self.images) - 1)
        below = np.minimum(places.astype(int), len(self.images) - 2)
        # Only halfway between slices are they blended, or every sheet would be blurrier than a real slice.
        upper = (2 * (places - below) - 0.5).clip(0, 1).astype(np.float32)
        lower_image, upper_image = (np.take_along_axis(self.images, below + step, 0) for step in (0, 1))
        return {
            "image": lower_image * (1 - upper) + upper_image * upper,
            "label": np.take_along_axis(self.labels, below + (upper > 0.5), 0),
        }

    def _sheet_mm(self, random: np.random.Generator) -> np.ndarray:
        shape = self.images.shape[1:]
        rows, columns = (
            np.linspace(-0.5, 0.5, KNOTS) * side * self.preprocessing.nominal_mm for side in shape
        )
        knots = random.normal(0, TILT) * rows[:, None] + random.normal(0, TILT) * columns
        knots += random.normal(0, random.uniform(*WAVE_MM), knots.shape)
        sheet = functional.interpolate(
            torch.tensor(knots)[None, None], shape, mode="bicubic", align_corners=True
        )
        return sheet[0, 0].numpy()
