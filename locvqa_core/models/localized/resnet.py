"""The paper's frozen image encoder."""

from itertools import pairwise

import numpy as np
import torch
import torchvision
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from locvqa_core.errors import InputError
from locvqa_core.models.localized.card import ResNet
from locvqa_core.models.pretrained import Pretrained, find_pretrained
from locvqa_core.transforms.whole_image import standardised


class ResNetEncoder:
    def __init__(self, backbone: ResNet, device: str, dtype: torch.dtype = torch.float32) -> None:
        with torch.device("meta"):
            resnet = torchvision.models.get_model(backbone.name)
        try:
            resnet.load_state_dict(_weights(backbone), assign=True)
        except RuntimeError as error:
            raise InputError(f"The backbone's weights are not a {backbone.name}'s. Name others.") from error
        _fold_batch_norms(resnet.eval())
        self._layers = nn.Sequential(*list(resnet.children())[:-2]).requires_grad_(False)
        self._layers.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._device, self._dtype = device, dtype

    @torch.no_grad()
    def __call__(self, picture: np.ndarray) -> Tensor:
        """uint8 [pixels, pixels, 3] -> float32 [cells, channels], each cell of length 1."""
        features = self._layers(torch.from_numpy(standardised(picture)).to(self._device, self._dtype))
        return nn.functional.normalize(features[0].flatten(1).T.float(), dim=1, eps=1e-8)


def _fold_batch_norms(resnet: nn.Module) -> None:
    """In a ResNet each batch norm is declared straight after the convolution that feeds it."""
    for parent in list(resnet.modules()):
        children = list(parent.named_children())
        for (name, convolution), (norm_name, norm) in pairwise(children):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(convolution, norm))
                setattr(parent, norm_name, nn.Identity())


def _weights(backbone: ResNet) -> dict[str, Tensor]:
    if hub := backbone.weights:
        return load_file(find_pretrained(hub.repository, hub.revision, hub.sha256))
    try:
        path = Pretrained.of_torchvision(backbone.name).find()
    except InputError as error:
        raise InputError(
            f"{error} To train without them, use localized_attention_resnet50.yaml, whose weights come from "
            "Hugging Face."
        ) from error
    return torch.load(path, map_location="cpu", weights_only=True)
