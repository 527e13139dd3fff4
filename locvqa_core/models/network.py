"""The default model's network, behind a NumPy interface."""

from collections.abc import Mapping

import numpy as np
import torch

from locvqa_core.errors import InputError
from locvqa_core.models.backbone import shared_encoder
from locvqa_core.models.card import Card
from locvqa_core.models.decoder import GlimpseDecoder
from locvqa_core.models.domain import DomainCheck, describe

RIVAL_MARGIN = 1.0


class GlimpseNetwork:
    def __init__(self, card: Card, weights: Mapping[str, np.ndarray], device: str) -> None:
        self.device = device
        self.encoder = shared_encoder(card.backbone, card.preprocessing.backbone_pixels, device)
        sizes = self.encoder.channels, card.preprocessing.colour
        try:
            self.heads = [
                _Head(
                    weights_under(weights, f"earlier.{at}."),
                    head.concepts,
                    head.kept,
                    head.overlapping,
                    *sizes,
                )
                for at, head in enumerate(card.earlier)
            ] + [_Head(weights, card.own_concepts, card.own_concepts, card.overlapping, *sizes)]
        except (RuntimeError, TypeError) as error:
            raise InputError(
                f"The weights of '{card.name}' do not fit its card. Copy the model again."
            ) from error
        for head in self.heads:
            head.to(device).eval()

    @torch.inference_mode()
    def look(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[n, *tile_shape] -> glimpse logits [n, concepts, h, w], and domain distances [n, heads]."""
        batch = torch.from_numpy(tiles if tiles.ndim == 4 else tiles[:, None]).to(self.device)
        features = self.encoder(batch)
        descriptors = describe(features, batch, len(self.encoder.blocks))
        logits = torch.cat([head(features, batch) for head in self.heads], dim=1).contiguous()
        distances = torch.stack([head.domain(descriptors) for head in self.heads], dim=1)
        return logits.cpu().numpy(), distances.cpu().numpy()


class _Head(torch.nn.Module):
    def __init__(
        self,
        weights: Mapping[str, np.ndarray],
        concepts: tuple[str, ...],
        kept: tuple[str, ...],
        overlapping: bool,
        feature_channels: int,
        colour: bool,
    ) -> None:
        super().__init__()
        self.kept, self.overlapping = [concepts.index(concept) for concept in kept], overlapping
        self.decoder = GlimpseDecoder(feature_channels, len(concepts), colour)
        self.decoder.load_state_dict(tensors_under(weights, "decoder."))
        self.domain = DomainCheck(**tensors_under(weights, "domain."))

    def forward(self, features: torch.Tensor, tiles: torch.Tensor) -> torch.Tensor:
        logits = self.decoder(features, tiles)
        logits = logits if self.overlapping else _compete(logits)
        return logits if len(self.kept) == logits.shape[1] else logits[:, self.kept]


def _compete(logits: torch.Tensor) -> torch.Tensor:
    """A pixel holds one structure, so evidence counts for less where another concept claims the pixel."""
    if logits.shape[1] == 1:
        return logits
    first, second = logits.topk(2, dim=1).values.split(1, dim=1)
    return logits - torch.nn.functional.softplus(torch.where(logits == first, second, first) + RIVAL_MARGIN)


def own_weights(decoder: GlimpseDecoder, domain: DomainCheck) -> dict[str, np.ndarray]:
    """All that a model folder stores; the backbone is only named."""
    parts = torch.nn.ModuleDict({"decoder": decoder, "domain": domain})
    return {name: tensor.contiguous().numpy() for name, tensor in parts.state_dict().items()}


def weights_under(weights: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): each for name, each in weights.items() if name.startswith(prefix)}


def tensors_under(weights: Mapping[str, np.ndarray], prefix: str) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(each) for name, each in weights_under(weights, prefix).items()}
