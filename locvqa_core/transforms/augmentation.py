"""MONAI dictionary transforms that turn a labelled canvas into a training tile."""

import numpy as np
import torch
from monai import transforms
from pydantic import BaseModel, ConfigDict
from torch.nn import functional

from locvqa_core.transforms.ct_augmentation import (
    BOTH,
    RandContrastPhased,
    RandFieldOfViewd,
    RandMassd,
    Sample,
)
from locvqa_core.transforms.preprocessing import Preprocessing
from locvqa_core.transforms.tiles import AIR, cut, holds_tissue, plan_tiles


class Augmentation(BaseModel):
    """Attributes:

    anatomy: The concepts are normal structures, so CT may get other contrast phases and unlabelled masses.
    mirror: No concept keeps to one side, so that images may be flipped.
    keep_whole: Nothing may leave the tile, since the labels are answers about regions.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    anatomy: bool = False
    mirror: bool = False
    keep_whole: bool = False


def training_transforms(
    preprocessing: Preprocessing, augmentation: Augmentation, warp: bool = True
) -> transforms.Compose:
    """From a canvas's "image" and "label" to [1 or 3, tile, tile] and [1, tile, tile].

    Leave out `warp` for tiles that are warped later, as each resampling blurs them.
    """
    size, window_hu = preprocessing.tile_pixels, preprocessing.window_hu
    steps: list[transforms.Transform] = []
    if window_hu and augmentation.anatomy:
        scale = window_hu, preprocessing.nominal_mm
        steps += [RandContrastPhased(*scale, 0.4), RandMassd(*scale, 0.4), RandFieldOfViewd(*scale, 0.1)]
    elif not (augmentation.keep_whole or preprocessing.colour):
        steps.append(RandCroppedd(prob=0.3))
    if preprocessing.context_mm:
        steps.append(transforms.Lambdad("label", lambda labels: labels[1], track_meta=False))
    steps.append(RandTiled(size, margin=size // 4 * warp, outer_share=0 if augmentation.keep_whole else 0.3))
    steps.append(transforms.ToTensord(BOTH, torch.float32, track_meta=False))
    if augmentation.mirror:
        steps += [
            transforms.RandFlipd(BOTH, 0.5, axis) for axis in ((0, 1) if preprocessing.colour else (1,))
        ]
    if warp:
        steps.append(_warp(size, augmentation.keep_whole))
    return transforms.Compose([*steps, *_shading(preprocessing)])


def _warp(size: int, keep_whole: bool) -> transforms.Transform:
    scales, shift = ((0.0, 0.15), size / 40) if keep_whole else ((-0.17, 0.17), size / 12)
    return transforms.Rand2DElasticd(
        BOTH,
        spacing=(size / 7, size / 7),
        magnitude_range=(0, size / 70),
        spatial_size=(size, size),
        prob=0.9,
        rotate_range=0.1 if keep_whole else 0.25,
        scale_range=(scales, scales),
        translate_range=(shift, shift),
        mode=("bilinear", "nearest"),
        padding_mode="zeros",
    )


def _shading(preprocessing: Preprocessing) -> list[transforms.Transform]:
    """Hounsfield values mean the same everywhere. MR and photographs vary with coil, sequence and light."""
    is_ct, is_fine = bool(preprocessing.window_hu), preprocessing.detail > 1
    return [
        transforms.RandGaussianSmoothd("image", (0.3, 1.2), (0.3, 1.2), prob=0.1 if is_fine else 0.2),
        transforms.RandAdjustContrastd("image", gamma=(0.75, 1.35) if is_ct else (0.7, 1.45), prob=0.5),
        transforms.RandScaleIntensityd("image", factors=0.12 if is_ct else 0.25, prob=0.4 if is_ct else 0.7),
        RandUnevend(prob=0 if is_ct else 0.6),
        transforms.Lambdad("image", lambda image: image.clamp(0, 1)),
        RandBodyNoised(prob=0.35, most=0.015 if is_fine else 0.05),
    ]


class RandCroppedd(transforms.RandomizableTransform):
    """A tighter field of view. Scans are often cropped around a finding, whose place must not tell."""

    def __call__(self, data: Sample) -> Sample:
        self.randomize(None)
        if not self._do_transform:
            return data
        size = np.array(data["label"].shape[-2:])
        kept = np.ceil(size * self.R.uniform(0.6, 1, 2)).astype(int)
        corner = tuple(self.R.randint(0, size - kept + 1))
        return {key: cut(data[key], corner, kept) for key in BOTH}


class RandTiled(transforms.Randomizable, transforms.Transform):
    """One of the tiles that answering would cut, as [channel, row, column] with a margin for moving it."""

    def __init__(self, size: int, margin: int, outer_share: float) -> None:
        self.size, self.margin, self.outer_share = size, margin, outer_share

    def __call__(self, data: Sample) -> Sample:
        tile, *outer = plan_tiles(data["image"], self.size)
        if self.R.rand() < self.outer_share:
            tiles = [tile, *(each for each in outer if holds_tissue(data["image"], each))]
            tile = tiles[self.R.randint(len(tiles))]
        corner, side = tuple(at - self.margin for at in tile.corner), self.size + 2 * self.margin
        return {key: cut(data[key], corner, side).reshape(-1, side, side).astype(np.float32) for key in BOTH}


class RandUnevend(transforms.RandomizableTransform):
    """A smooth gain across the image, and another for each colour."""

    def __call__(self, data: Sample) -> Sample:
        self.randomize(None)
        if not self._do_transform:
            return data
        image = data["image"]
        coarse = self.R.normal(0, 0.15, (1, 1, 3, 3)) + self.R.normal(0, 0.1, (1, len(image), 1, 1))
        gain = functional.interpolate(torch.tensor(coarse).float(), image.shape[1:], mode="bilinear")
        return {**data, "image": image * gain[0].exp()}


class RandBodyNoised(transforms.RandomizableTransform):
    """Noise in the body alone: air lies far below a CT's window, where noise cannot reach it."""

    def __init__(self, prob: float, most: float) -> None:
        super().__init__(prob)
        self.most = most

    def __call__(self, data: Sample) -> Sample:
        self.randomize(None)
        if not self._do_transform:
            return data
        image = np.asarray(data["image"])
        noisy = image + (image > AIR) * self.R.normal(0, self.R.uniform(0.1, 1) * self.most, image.shape)
        return {**data, "image": np.clip(noisy, 0, 1).astype(np.float32)}
