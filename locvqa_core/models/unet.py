"""A network that needs no backbone: slower to train than the decoder, and ten times as quick to answer."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import resnet18

from locvqa_core.models.backbone import find_weights
from locvqa_core.models.card import Backbone
from locvqa_core.models.decoder import STRIDE, convolution
from locvqa_core.models.domain import describe, describe_tones

FINEST = 4  # tile pixels per pixel of the first stage
IMAGENET = Backbone(
    name="resnet18.a1_in1k",
    revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
    sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)


class UNet(nn.Module):
    """Down through half of ResNet-18's blocks, and up to a quarter of the tile's side.

    Each pixel there gives four glimpse pixels: convolutions at the glimpse's own size would double the time.
    """

    def __init__(self, concepts: int) -> None:
        super().__init__()
        self.resnet = resnet = resnet18()
        del resnet.layer1[1], resnet.layer2[1], resnet.layer4, resnet.fc
        self.bottom = nn.Sequential(
            convolution(256, 192, stride=2), convolution(192, 192), convolution(192, 192), nn.Dropout2d(0.1)
        )
        self.up = nn.ModuleList([_Merge(192, 256, 160), _Merge(160, 128, 96), _Merge(96, 64, 64)])
        self.edges = nn.Conv2d(3, 64, FINEST, FINEST, bias=False)
        self.concepts = nn.Linear(64, concepts * (FINEST // STRIDE) ** 2)
        nn.init.constant_(self.concepts.bias, -5.0)  # nearly every pixel is background

    def start_from_imagenet(self) -> None:
        pretrained = load_file(find_weights(IMAGENET))
        self.resnet.load_state_dict({name: pretrained[name] for name in self.resnet.state_dict()})

    def forward(self, tiles: Tensor) -> Tensor:
        """[n, 1 or 3, rows, columns] -> logits [n, concepts, rows / 2, columns / 2]."""
        return self.decode(self.encode(tiles), tiles)

    def encode(self, tiles: Tensor) -> list[Tensor]:
        """Features at a quarter, an eighth and a sixteenth of the tile's side."""
        resnet = self.resnet
        stages = [resnet.layer1(resnet.maxpool(resnet.relu(resnet.bn1(resnet.conv1(_centred(tiles))))))]
        for layer in (resnet.layer2, resnet.layer3):
            stages.append(layer(stages[-1]))
        return stages

    @staticmethod
    def describe(stages: list[Tensor], tiles: Tensor) -> tuple[Tensor, Tensor]:
        """For the domain check. Its features overlook contrast, so the tones must tell MR from CT."""
        return (describe(stages[1], tiles) + 0.01).log(), describe_tones(tiles)

    def decode(self, stages: list[Tensor], tiles: Tensor) -> Tensor:
        skips = stages[2], stages[1], stages[0] + self.edges(_centred(tiles))
        pixels = self.bottom(stages[2])
        for merge, skip in zip(self.up, skips, strict=True):
            pixels = merge(pixels, skip)
        with torch.autocast(pixels.device.type, enabled=False):
            logits = self.concepts(pixels.float().permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return functional.pixel_shuffle(logits, FINEST // STRIDE)


def _centred(tiles: Tensor) -> Tensor:
    return ((tiles - 0.4) * 4).expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)


class _Merge(nn.Module):
    """Adds where the decoder's merge concatenates, which halves the convolution after it."""

    def __init__(self, coarse: int, skip: int, out: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, out, 1, bias=False)
        self.skip = nn.Identity() if skip == out else nn.Conv2d(skip, out, 1, bias=False)
        self.mix = convolution(out, out)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        enlarged = functional.interpolate(self.narrow(coarse), skip.shape[-2:], mode="bilinear")
        return self.mix(enlarged.to(skip.dtype) + self.skip(skip))
