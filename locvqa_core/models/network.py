"""The default model's network in torch, from which every faster back end is derived."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from locvqa_core.errors import InputError
from locvqa_core.models.backbone import Encoder, shared_encoder
from locvqa_core.models.card import Card
from locvqa_core.models.decoder import GlimpseDecoder
from locvqa_core.models.domain import DomainCheck, describe
from locvqa_core.models.looking import Network
from locvqa_core.models.unet import UNet

RIVAL_MARGIN = 1.0
FAR_LOGITS = 1e6  # more than any two logits differ by
Decoder = GlimpseDecoder | UNet  # the trained part of a model


class GlimpseNetwork(nn.Module, Network):
    def __init__(self, card: Card, weights: Mapping[str, np.ndarray], device: str) -> None:
        super().__init__()
        self.device, preprocessing = device, card.preprocessing
        self.input_shape, pixels = (1, *preprocessing.tile_shape)[-3:], preprocessing.backbone_pixels
        self.encoder = shared_encoder(card.backbone, pixels, device) if card.backbone else None
        parts = [
            (weights_under(weights, f"earlier.{at}."), head.concepts, head.kept, head.overlapping)
            for at, head in enumerate(card.earlier)
        ]
        self.heads = nn.ModuleList()
        unfit = f"The weights of '{card.name}' do not fit its card. Copy the model again."
        for own, concepts, kept, overlapping in [
            *parts,
            (weights, card.own_concepts, card.own_concepts, card.overlapping),
        ]:
            decoder = new_decoder(self.encoder, len(concepts), preprocessing.colour)
            try:
                decoder.load_state_dict(tensors_under(own, "decoder."))
                domain = DomainCheck(**tensors_under(own, "domain."))
            except (RuntimeError, TypeError) as error:
                raise InputError(unfit) from error
            numbers = [concepts.index(name) for name in kept]
            self.heads.append(_Head(decoder, domain, numbers, overlapping, unfit))
        self.to(device).eval()

    def forward(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        """[n, 1 or 3, tile, tile] -> glimpse logits [n, concepts, h, w], and domain distances [n, heads]."""
        return self.read(tiles, self.encoder(tiles) if self.encoder else None)

    def read(self, tiles: Tensor, features: Tensor | None) -> tuple[Tensor, Tensor]:
        """All that follows the backbone."""
        frozen = None
        if self.encoder and features is not None:
            frozen = features, describe(self.encoder.earliest(features), tiles)
        logits, distances = zip(*(head(tiles, frozen) for head in self.heads), strict=True)
        return torch.cat(logits, dim=1).contiguous(), torch.stack(distances, dim=1)

    @torch.inference_mode()
    def look(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits, distances = self(torch.from_numpy(tiles).reshape(-1, *self.input_shape).to(self.device))
        return logits.cpu().numpy(), distances.cpu().numpy()


def new_decoder(encoder: Encoder | None, concepts: int, colour: bool) -> Decoder:
    return GlimpseDecoder(encoder.channels, concepts, colour) if encoder else UNet(concepts)


class _Head(nn.Module):
    def __init__(
        self, decoder: Decoder, domain: DomainCheck, kept: list[int], overlapping: bool, unfit: str
    ) -> None:
        super().__init__()
        self.decoder, self.domain, self.kept, self.overlapping = decoder, domain, kept, overlapping
        self.unfit = unfit

    def forward(self, tiles: Tensor, frozen: tuple[Tensor, Tensor] | None) -> tuple[Tensor, Tensor]:
        """`frozen` holds the backbone's features and descriptors."""
        if isinstance(self.decoder, UNet):
            stages = self.decoder.encode(tiles)
            logits = self.decoder.decode(stages, tiles)
            descriptors = torch.cat(self.decoder.describe(stages, tiles), dim=1)
        else:
            assert frozen
            logits, descriptors = self.decoder(frozen[0], tiles), frozen[1]
        logits = logits if self.overlapping else compete(logits)
        if not _fits(self.domain, int(descriptors.shape[1])):
            raise InputError(self.unfit)
        with torch.autocast(tiles.device.type, enabled=False):  # whitening would magnify the rounding
            distances = self.domain(descriptors)
        return logits if len(self.kept) == logits.shape[1] else logits[:, self.kept], distances


def _fits(domain: DomainCheck, size: int) -> bool:
    mean, whitening = domain.mean, domain.whitening
    shapes = [[int(side) for side in each.shape] for each in (mean, whitening)]
    return shapes == [[size], [size, size]] and mean.dtype == whitening.dtype == torch.float32


def compete(logits: Tensor) -> Tensor:
    """A pixel holds one structure, so evidence counts for less where another concept claims the pixel.

    No topk, and softplus on only two maps: in ONNX Runtime they would take a fifth of the U-Net's time.
    """
    if logits.shape[1] == 1:
        return logits
    first = logits.amax(dim=1, keepdim=True)
    is_first = (logits == first).to(logits.dtype)
    second = (logits - is_first * FAR_LOGITS).amax(dim=1, keepdim=True)
    second = torch.where(is_first.sum(dim=1, keepdim=True) > 1, first, second)
    by_first, by_second = (nn.functional.softplus(rival + RIVAL_MARGIN) for rival in (first, second))
    return logits - by_first + is_first * (by_first - by_second)


def own_weights(decoder: Decoder, domain: DomainCheck) -> dict[str, np.ndarray]:
    """All that a model folder stores; the backbone is only named. Kernels lose nothing in half precision."""
    stored = nn.ModuleDict({"decoder": decoder, "domain": domain}).state_dict()
    return {
        name: (each.half() if each.ndim == 4 else each).contiguous().numpy() for name, each in stored.items()
    }


def weights_under(weights: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): each for name, each in weights.items() if name.startswith(prefix)}


def tensors_under(weights: Mapping[str, np.ndarray], prefix: str) -> dict[str, Tensor]:
    return {name: torch.tensor(each) for name, each in weights_under(weights, prefix).items()}
