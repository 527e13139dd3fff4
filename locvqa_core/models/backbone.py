"""The frozen image encoder."""

from pathlib import Path
from typing import cast
from weakref import WeakValueDictionary

import timm
import torch
from timm.models import VisionTransformer
from torch import Tensor, nn

from locvqa_core.errors import InputError
from locvqa_core.models.card import Backbone
from locvqa_core.models.pretrained import find_pretrained


class Encoder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, backbone: Backbone, tile_pixels: int) -> None:
        super().__init__()
        if not backbone.name.startswith("vit_") or backbone.name not in timm.list_pretrained(backbone.name):
            raise InputError(
                f"timm has no vision transformer '{backbone.name}'. Check its name, or upgrade timm."
            )
        overlay = {"file": str(find_weights(backbone))}
        vit = cast(
            VisionTransformer,
            timm.create_model(
                backbone.name, pretrained=True, pretrained_cfg_overlay=overlay, img_size=tile_pixels
            ),
        )
        if max(backbone.blocks) >= len(vit.blocks):
            raise InputError(f"'{backbone.name}' has only {len(vit.blocks)} blocks. Choose among those.")
        self.vit, self.blocks, self.pixels = vit, sorted(set(backbone.blocks)), tile_pixels
        self.channels = vit.embed_dim * len(self.blocks)
        for name in ("mean", "std"):
            values = timm.get_pretrained_cfg_value(backbone.name, name)
            self.register_buffer(name, torch.tensor(values)[:, None, None])
        for parent in list(vit.blocks.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear):
                    setattr(parent, name, PointwiseLinear(child))
        self.requires_grad_(False).eval()

    def forward(self, tiles: Tensor) -> Tensor:
        """[n, 1 or 3, tile, tile] from 0 to 1 -> the blocks' features side by side, [n, channels, h, w]."""
        if tiles.shape[-1] != self.pixels:
            tiles = nn.functional.avg_pool2d(tiles, int(tiles.shape[-1]) // self.pixels)
        maps = self.vit.forward_intermediates(
            (tiles - self.mean) / self.std, self.blocks, norm=True, stop_early=True, intermediates_only=True
        )
        return torch.cat(cast(list[Tensor], maps), dim=1)

    def earliest(self, features: Tensor) -> Tensor:
        return features[:, : self.vit.embed_dim]


_IN_USE: WeakValueDictionary[tuple[Backbone, int, str], Encoder] = WeakValueDictionary()


def shared_encoder(backbone: Backbone, pixels: int, device: str) -> Encoder:
    """Models with the same backbone load it once."""
    encoder = _IN_USE.get((backbone, pixels, device))
    if encoder is None:
        encoder = _IN_USE[backbone, pixels, device] = Encoder(backbone, pixels).to(device)
    return encoder


class PointwiseLinear(nn.Module):
    """A linear layer that runs as a 1x1 convolution on the CPU.

    PyTorch gives products to MKL and convolutions to oneDNN, which is nearly twice as fast on AMD processors.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear

    def forward(self, tokens: Tensor) -> Tensor:
        if not tokens.is_cpu or torch.jit.is_tracing():  # an export must see a plain product
            return self.linear(tokens)
        image = tokens[:, None].permute(0, 3, 1, 2)
        mixed = nn.functional.conv2d(image, self.linear.weight[:, :, None, None], self.linear.bias)
        return mixed.permute(0, 2, 3, 1)[:, 0]


def find_weights(backbone: Backbone) -> Path:
    return find_pretrained(f"timm/{backbone.name}", backbone.revision, backbone.sha256)
