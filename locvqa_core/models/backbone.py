"""The frozen image encoder, and finding its weights."""

import os
from pathlib import Path
from typing import cast

import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from timm.models import VisionTransformer
from torch import Tensor, nn

from locvqa_core.errors import InputError
from locvqa_core.files import sha256_of
from locvqa_core.models.card import Backbone

FOLDER_VARIABLE = "LOCVQA_BACKBONES"
WEIGHTS = "model.safetensors"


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
        self.vit, self.blocks = vit, sorted(set(backbone.blocks))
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
        """[n, 1, tile, tile] from 0 to 1 -> the blocks' features side by side, [n, channels, h, w]."""
        maps = self.vit.forward_intermediates(
            (tiles - self.mean) / self.std, self.blocks, norm=True, stop_early=True, intermediates_only=True
        )
        return torch.cat(cast(list[Tensor], maps), dim=1)


class PointwiseLinear(nn.Module):
    """A linear layer that runs as a 1x1 convolution on the CPU.

    PyTorch gives products to MKL and convolutions to oneDNN, which is nearly twice as fast on AMD processors.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear

    def forward(self, tokens: Tensor) -> Tensor:
        if not tokens.is_cpu:
            return self.linear(tokens)
        image = tokens[:, None].permute(0, 3, 1, 2)
        mixed = nn.functional.conv2d(image, self.linear.weight[:, :, None, None], self.linear.bias)
        return mixed.permute(0, 2, 3, 1)[:, 0]


def find_weights(backbone: Backbone) -> Path:
    """From the user's folder if they named one, else from Hugging Face, which is asked only once."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder, backbone.name, WEIGHTS)
        if not path.is_file():
            raise InputError(f"The backbone's weights are missing. Copy {_address(backbone)} to {path}.")
    else:
        path = _download(backbone)
    if sha256_of(path) != backbone.sha256:
        raise InputError(f"{path} is damaged or another version. Replace it with {_address(backbone)}.")
    return path


def _download(backbone: Backbone) -> Path:
    repository = f"timm/{backbone.name}"
    cached = try_to_load_from_cache(repository, WEIGHTS, revision=backbone.revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, WEIGHTS, revision=backbone.revision))
    except Exception as error:  # the hub and its HTTP client share no base class
        raise InputError(
            f"The backbone's weights could not be downloaded ({type(error).__name__}). Connect once, or copy "
            f"{_address(backbone)} to FOLDER/{backbone.name}/{WEIGHTS} and set {FOLDER_VARIABLE}=FOLDER."
        ) from error


def _address(backbone: Backbone) -> str:
    return f"https://huggingface.co/timm/{backbone.name}/resolve/{backbone.revision}/{WEIGHTS}"
