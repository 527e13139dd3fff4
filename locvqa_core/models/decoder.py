"""The trained part of the default model: from frozen features to one glimpse per concept."""

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDE = 2  # tile pixels per glimpse pixel


class GlimpseDecoder(nn.Module):
    """A small U-Net whose bottom is the backbone's features; skips from the image restore the edges."""

    def __init__(self, feature_channels: int, concepts: int, colour: bool = False) -> None:
        super().__init__()
        self.colour = colour
        inputs, fine = (6, 32) if colour else (1, 16)
        self.down_2 = nn.Sequential(nn.PixelUnshuffle(STRIDE), convolution(inputs * STRIDE**2, fine))
        self.down_4 = nn.Sequential(convolution(fine, 32, stride=2), convolution(32, 32))
        self.down_8 = nn.Sequential(convolution(32, 64, stride=2), convolution(64, 64))
        self.project = nn.Sequential(convolution(feature_channels, 160, size=1), nn.Dropout2d(0.1))
        self.context = nn.ModuleList(convolution(160, 160, dilation=dilation) for dilation in (1, 2))
        self.up_8 = _Merge(160, 64, 96, depth=2)
        self.up_4 = _Merge(96, 32, 48, depth=2)
        self.up_2 = _Merge(48, fine, 32, depth=1)
        # Each row is one concept's embedding; its glimpse is that row's product with every pixel.
        self.concepts = nn.Linear(32, concepts)
        nn.init.constant_(self.concepts.bias, -5.0)  # nearly every pixel is background

    def forward(self, features: Tensor, tiles: Tensor) -> Tensor:
        """[n, channels, h, w] and [n, 1 or 3, tile, tile] -> logits [n, concepts, tile / 2, tile / 2]."""
        image = torch.cat([tiles - 0.4, _local_contrast(tiles)], dim=1) if self.colour else tiles - 0.4
        skip_2 = self.down_2(image).contiguous(memory_format=torch.channels_last)
        skip_4 = self.down_4(skip_2)
        pixels = self.project(features.contiguous(memory_format=torch.channels_last))
        for block in self.context:
            pixels = pixels + block(pixels)
        pixels = self.up_2(self.up_4(self.up_8(pixels, self.down_8(skip_4)), skip_4), skip_2)
        with torch.autocast(pixels.device.type, enabled=False):
            return self.concepts(pixels.float().permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def _local_contrast(tiles: Tensor) -> Tensor:
    """Lighting varies across a photograph by far more than a small lesion differs from its surroundings."""
    coarse = functional.avg_pool2d(functional.avg_pool2d(tiles, 4), 5, 1, 2, count_include_pad=False)
    around = functional.interpolate(coarse, tiles.shape[-2:], mode="bilinear")
    return (4 * (tiles - around) / (around + 0.1)).clamp(-2, 2)


class _Merge(nn.Module):
    def __init__(self, coarse: int, skip: int, out: int, depth: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, out, 1)
        self.mix = nn.Sequential(*(convolution(out + skip if i == 0 else out, out) for i in range(depth)))

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        enlarged = functional.interpolate(self.narrow(coarse), skip.shape[-2:], mode="bilinear")
        return self.mix(torch.cat([enlarged.to(skip.dtype), skip], dim=1))


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
