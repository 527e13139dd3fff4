"""MONAI dictionary transforms for a model of normal anatomy on CT."""

from typing import Any

import numpy as np
from monai import transforms
from scipy import ndimage

from locvqa_core.transforms.enhancement import scale_enhancement
from locvqa_core.transforms.tiles import AIR

Sample = dict[str, Any]
BOTH = ("image", "label")


class RandSliced(transforms.RandomizableTransform):
    """Base of the transforms that change a slice and its labels, or it and its neighbours, at random."""

    def __init__(self, window_hu: tuple[float, float], mm_per_pixel: float, prob: float) -> None:
        super().__init__(prob)
        self.window_hu, self.mm_per_pixel = window_hu, mm_per_pixel

    def __call__(self, data: Sample) -> Sample:
        self.randomize(None)
        if not self._do_transform:
            return data
        shape = data["image"].shape
        changed = self.change(*(data[key].reshape(-1, *shape[-2:]) for key in BOTH))
        return {key: each.reshape(shape) for key, each in zip(BOTH, changed, strict=True)}

    def change(self, image: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both are [slice, row, column]."""
        raise NotImplementedError

    def distances_mm(self, shape: tuple[int, ...], centre: np.ndarray) -> np.ndarray:
        rows, columns = np.indices(shape)
        return np.hypot(rows - centre[0], columns - centre[1]) * self.mm_per_pixel


class RandContrastPhased(RandSliced):
    """Unenhanced, or with each structure enhancing in its own way, as in the arterial phase."""

    def change(self, image: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = int(label.max()) + 1
        if self.R.rand() < 0.45:
            gains = np.full(count, self.R.uniform(0.0, 0.4))
        else:
            gains = np.exp(self.R.uniform(np.log(0.3), np.log(2.2), count))
            gains[0] = self.R.uniform(0.6, 1.3)
        low, high = self.window_hu
        pairs = zip(low + image * (high - low), label, strict=True)
        changed_hu = np.stack([scale_enhancement(slice_hu, labels, gains) for slice_hu, labels in pairs])
        return np.clip((changed_hu - low) / (high - low), 0, 1), label


class RandMassd(RandSliced):
    """An unlabelled soft-tissue mass, so that being round and solid does not make something an organ."""

    def change(self, image: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        middle = len(image) // 2
        is_air, shape = image[middle] <= AIR, image.shape[1:]
        body = ndimage.binary_erosion(ndimage.binary_fill_holes(~is_air), iterations=4)  # lungs too
        gap_pixels = ndimage.distance_transform_edt(label[middle] == 0)
        free = body & (gap_pixels > self.R.uniform(0, 2))
        # A mass is most easily taken for an organ where it lies against one, or in the lung above one.
        mimicking = free & ((gap_pixels < 12) | is_air)
        places = np.argwhere(mimicking if mimicking.any() and self.R.rand() < 0.7 else free)
        if not len(places):
            return image, label
        distance_mm = self.distances_mm(shape, places[self.R.randint(len(places))])
        radii_mm = self.R.uniform(10, 60) + self.R.uniform(-4, 4, (len(image), 1, 1))
        mass = free & (label == 0) & (distance_mm < radii_mm * (1 + 0.15 * self._texture(shape, 12)))
        mass_hu = self.R.uniform(15, 75) + self.R.uniform(0, 15) * self._texture(shape, 4)
        # Neighbours share part of their noise, as the slices of a real mass share part of its texture.
        grain = self._texture(shape, 0.5) + self.R.rand() * self.R.randn(*image.shape)
        mass_hu = mass_hu + self.R.uniform(3, 30) * grain / grain.std()
        low, high = self.window_hu
        weight = ndimage.gaussian_filter(mass.astype(np.float32), (0, 0.8, 0.8))
        return image * (1 - weight) + (mass_hu - low) / (high - low) * weight, label

    def _texture(self, shape: tuple[int, ...], grain_pixels: float) -> np.ndarray:
        noise = ndimage.gaussian_filter(self.R.randn(*shape), grain_pixels)
        return noise / noise.std()


class RandFieldOfViewd(RandSliced):
    """A smaller reconstruction circle."""

    def change(self, image: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centre = np.array(image.shape[1:]) * self.R.uniform(0.44, 0.56, 2)
        inside = self.distances_mm(image.shape[1:], centre) < self.R.uniform(110, 170)
        return image * inside, label * inside
