"""The frozen encoders of pictures: VGG16 for the paper's model, DINOv2 for the improved one."""

from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn
from torchvision.models import vgg

from locvqa_core.errors import InputError
from locvqa_core.models.backbone import Encoder
from locvqa_core.models.open_questions.card import Faithful, Improved
from locvqa_core.transforms.whole_image import standardised


class PictureEncoder:
    """uint8 [pixels, pixels, 3] -> [tokens, channels]. DINOv2's first token is its class token."""

    def __init__(self, design: Faithful | Improved, device: str, dtype: torch.dtype) -> None:
        network = _Vgg(design) if isinstance(design, Faithful) else _Dino(design)
        self._network, self._device, self._dtype = network.eval().to(device, dtype), device, dtype

    @torch.no_grad()
    def __call__(self, picture: np.ndarray) -> Tensor:
        return self._network(torch.from_numpy(standardised(picture)).to(self._device, self._dtype))[0].float()


def feature_recipe(design: Faithful | Improved) -> str:
    """All that decides a picture's features, beside its pixels."""
    return f"tokens {(design.vgg if isinstance(design, Faithful) else design.backbone).model_dump_json()}"


class _Vgg(nn.Module):
    """To the last pooling layer. The file's classifier, nine tenths of it, is never read."""

    def __init__(self, design: Faithful) -> None:
        super().__init__()
        self.features = vgg.make_layers(vgg.cfgs["D"])
        path = design.vgg.find("model.safetensors")
        with safe_open(path, "pt") as file:
            if not set(self.state_dict()) <= set(file.keys()):
                raise InputError(f"{path} does not hold VGG16. Use the default of the setting 'vgg'.")
            self.load_state_dict({name: file.get_tensor(name) for name in self.state_dict()})
        for parameter in self.parameters():
            if parameter.ndim == 4:  # oneDNN's own order, which saves converting for every picture
                parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.features(pictures).flatten(2).transpose(1, 2)


class _Dino(nn.Module):
    def __init__(self, design: Improved) -> None:
        super().__init__()
        self.encoder = Encoder(design.backbone, design.pixels)
        vit = self.encoder.vit
        if (vit.patch_embed.grid_size[0], vit.embed_dim) != (design.side, design.channels) or (
            not vit.has_class_token
        ):
            raise InputError(
                f"The improved design needs a backbone with a class token, patches of 14 pixels and as many "
                f"'channels' as the config states ({design.channels}). Choose one of DINOv2's, and its width."
            )

    def forward(self, pictures: Tensor) -> Tensor:
        blocks: Any = self.encoder.vit.forward_intermediates(
            pictures,
            self.encoder.blocks,
            return_prefix_tokens=True,
            norm=True,
            stop_early=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        return torch.cat([torch.cat([prefix[:, :1], cells], dim=1) for cells, prefix in blocks], dim=2)
