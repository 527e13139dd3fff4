"""MONAI dictionary transforms that turn a labelled slice into a training tile.

There is no flip: it would swap left and right.
"""

from typing import Any

import numpy as np
import torch
from monai import transforms
from scipy import ndimage

from locvqa_core.transforms.enhancement import scale_enhancement
from locvqa_core.transforms.preprocessing import Preprocessing
from locvqa_core.transforms.tiles import AIR, cut, plan_tiles

Sample = dict[str, Any]
BOTH = ("image", "label")


class Preprocessd(transforms.Transform):
    """{"canvas", "image", "label"} of one axial slice -> the image and label on that canvas."""

    def __call__(self, data: Sample) -> Sample:
        canvas = data["canvas"]
        return {"image": canvas.image(data["image"]), "label": canvas.labels(data["label"])}


class RandSliced(transforms.RandomizableTransform):
    """Base of the transforms that change a [row, column] image and label with some probability."""

    def __init__(self, preprocessing: Preprocessing, prob: float) -> None:
        super().__init__(prob)
        self.preprocessing = preprocessing

    def __call__(self, data: Sample) -> Sample:
        self.randomize(None)
        if not self._do_transform:
            return data
        return dict(zip(BOTH, self.change(data["image"], data["label"]), strict=True))

    def change(self, image: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def distances_mm(self, shape: tuple[int, ...], centre: np.ndarray) -> np.ndarray:
        rows, columns = np.indices(shape)
        return np.hypot(rows - centre[0], columns - centre[1]) * self.preprocessing.mm_per_pixel


class RandContrastPhased(RandSliced):
    """Unenhanced, or with each structure enhancing in its own way, as in the arterial phase."""

    def change(self, image: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = int(label.max()) + 1
        if self.R.rand() < 0.45:
            gains = np.full(count, self.R.uniform(0.0, 0.4))
        else:
            gains = np.exp(self.R.uniform(np.log(0.3), np.log(2.2), count))
            gains[0] = self.R.uniform(0.6, 1.3)
        low, high = self.preprocessing.window_hu
        changed_hu = scale_enhancement(low + image * (high - low), label, gains)
        return np.clip((changed_hu - low) / (high - low), 0, 1), label


class RandMassd(RandSliced):
    """An unlabelled soft-tissue mass, so that being round and solid does not make something an organ."""

    def change(self, image: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        body = ndimage.binary_erosion(ndimage.binary_fill_holes(image > AIR), iterations=4)  # lungs too
        gap_pixels = ndimage.distance_transform_edt(label == 0)
        free = body & (gap_pixels > self.R.uniform(0, 2))
        # A mass is most easily taken for an organ where it lies against one, or in the lung above one.
        mimicking = free & ((gap_pixels < 12) | (image <= AIR))
        places = np.argwhere(mimicking if mimicking.any() and self.R.rand() < 0.7 else free)
        if not len(places):
            return image, label
        distance_mm = self.distances_mm(image.shape, places[self.R.randint(len(places))])
        mass = free & (distance_mm < self.R.uniform(10, 60) * (1 + 0.15 * self._texture(image.shape, 12)))
        mass_hu = self.R.uniform(15, 75) + self.R.uniform(0, 15) * self._texture(image.shape, 4)
        mass_hu += self.R.uniform(3, 30) * self._texture(image.shape, 0.5)
        low, high = self.preprocessing.window_hu
        weight = ndimage.gaussian_filter(mass.astype(np.float32), 0.8)
        return image * (1 - weight) + (mass_hu - low) / (high - low) * weight, label

    def _texture(self, shape: tuple[int, ...], grain_pixels: float) -> np.ndarray:
        noise = ndimage.gaussian_filter(self.R.randn(*shape), grain_pixels)
        return noise / noise.std()


class RandFieldOfViewd(RandSliced):
    """A smaller reconstruction circle."""

    def change(self, image: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centre = np.array(image.shape) * self.R.uniform(0.44, 0.56, 2)
        inside = self.distances_mm(image.shape, centre) < self.R.uniform(110, 170)
        return image * inside, label * inside


class RandTiled(transforms.Randomizable, transforms.Transform):
    """One of the tiles that answering would cut, as [1, row, column] with a margin for moving it."""

    def __init__(self, size: int, margin: int) -> None:
        self.size, self.margin = size, margin

    def __call__(self, data: Sample) -> Sample:
        tiles = plan_tiles(data["image"], self.size)
        tile = tiles[self.R.randint(len(tiles)) if self.R.rand() < 0.3 else 0]
        corner = tuple(at - self.margin for at in tile.corner)
        return {key: cut(data[key], corner, self.size + 2 * self.margin)[None] for key in BOTH}


def training_transforms(preprocessing: Preprocessing) -> transforms.Compose:
    """From Preprocessd's input to an "image" and "label" of [1, tile, tile]."""
    size = preprocessing.tile_pixels
    return transforms.Compose(
        [
            Preprocessd(),
            RandContrastPhased(preprocessing, prob=0.4),
            RandMassd(preprocessing, prob=0.4),
            RandFieldOfViewd(preprocessing, prob=0.1),
            RandTiled(size, margin=size // 4),
            transforms.ToTensord(BOTH, dtype=torch.float32, track_meta=False),
            transforms.Rand2DElasticd(
                BOTH,
                spacing=(size / 7, size / 7),
                magnitude_range=(0, size / 70),
                spatial_size=(size, size),
                prob=0.9,
                rotate_range=0.25,
                scale_range=(0.17, 0.17),
                translate_range=(size / 12, size / 12),
                mode=("bilinear", "nearest"),
                padding_mode="zeros",
            ),
            transforms.RandGaussianSmoothd("image", sigma_x=(0.3, 1.2), sigma_y=(0.3, 1.2), prob=0.2),
            transforms.RandAdjustContrastd("image", gamma=(0.75, 1.35), prob=0.5),
            transforms.RandScaleIntensityd("image", factors=0.12, prob=0.4),
            transforms.Lambdad("image", lambda image: image.clamp(0, 1)),
            RandQuantumNoised(prob=0.35),
        ]
    )


class RandQuantumNoised(transforms.RandomizableTransform):
    """Noise in the body alone: air lies far below the window, where noise cannot reach it."""

    def __call__(self, data: Sample) -> Sample:
        self.randomize(None)
        if not self._do_transform:
            return data
        image = np.asarray(data["image"])
        noisy = image + (image > AIR) * self.R.normal(0, self.R.uniform(0.005, 0.05), image.shape)
        return {**data, "image": np.clip(noisy, 0, 1).astype(np.float32)}
