"""Augmentation drawn anew at each step, for a network that learns from pixels rather than cached features."""

import math

import torch
from torch import Tensor
from torch.nn import functional

ROTATION_RADIANS = 0.3
SCALE = 0.2
STRETCH = 0.12
SHIFT = 0.15  # these two are shares of half the tile
BEND = 0.045
TONE = 0.035
LONE_SLICE_SHARE = 0.2
COARSE_SHARE = 0.25


def warp(image: Tensor, labels: Tensor, *maps: Tensor) -> tuple[Tensor, ...]:
    """[channels, side, side], [side, side] and any coarser maps, turned, scaled, moved and bent alike."""
    angle = _uniform(ROTATION_RADIANS) * float(torch.rand(())) ** 0.5
    scales = (_uniform(SCALE) + STRETCH * (2 * torch.rand(2, 1) - 1)).exp()
    turn = torch.tensor([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    affine = torch.cat([scales * turn, SHIFT * (2 * torch.rand(2, 1) - 1)], dim=1)
    knots = functional.affine_grid(affine[None], [1, 1, 29, 29], align_corners=True).permute(0, 3, 1, 2)
    bend = torch.randn(1, 2, 7, 7) * BEND * torch.rand(())
    knots = knots + functional.interpolate(bend, 29, mode="bicubic", align_corners=True)
    grid = _grid(knots, labels)
    moved = functional.grid_sample(image[None], grid, align_corners=True)
    codes = functional.grid_sample(labels[None, None].float(), grid, "nearest", align_corners=True)
    others = (functional.grid_sample(each[None], _grid(knots, each), align_corners=True)[0] for each in maps)
    return moved[0], codes[0, 0].to(labels.dtype), *others


def _grid(knots: Tensor, like: Tensor) -> Tensor:
    grid = functional.interpolate(knots, like.shape[-2:], mode="bilinear", align_corners=True)
    return grid.permute(0, 2, 3, 1)


def reshade(image: Tensor) -> Tensor:
    """Another curve of tones from 0 to 1, in which air stays air; sometimes with the blur of large voxels."""
    if torch.rand(()) < COARSE_SHARE:
        side = round(image.shape[-1] * (0.55 + _uniform(0.12)))
        coarse = functional.interpolate(image[None], side, mode="bilinear")
        image = functional.interpolate(coarse, image.shape[-2:], mode="bilinear")[0]
    first, second = TONE * torch.randn(2)
    return (image + 4 * image * (1 - image) * (first + 2.5 * second * (1 - 2 * image))).clamp(0, 1)


def vary_neighbours(image: Tensor) -> Tensor:
    """Of [below, slice, above]: a lone slice and a scan's end have the slice in a neighbour's place."""
    if torch.rand(()) < LONE_SLICE_SHARE:
        return image[1:2].expand_as(image)
    kept = (1 + 0.15 * torch.randn(3, 1, 1)).clamp(max=1) * (torch.rand(3, 1, 1) > 0.03)
    return image[1].lerp(image, kept)


def _uniform(most: float) -> float:
    return most * (2 * float(torch.rand(())) - 1)
