"""The default model's network, behind a NumPy interface."""

from collections.abc import Mapping

import numpy as np
import torch

from locvqa_core.errors import InputError
from locvqa_core.models.backbone import Encoder
from locvqa_core.models.card import Card
from locvqa_core.models.decoder import GlimpseDecoder
from locvqa_core.models.domain import DomainCheck, describe

RIVAL_MARGIN = 1.0


class GlimpseNetwork:
    def __init__(self, card: Card, weights: Mapping[str, np.ndarray], device: str) -> None:
        self.device = device
        self.encoder = Encoder(card.backbone, card.preprocessing.tile_pixels).to(device)
        self.decoder = GlimpseDecoder(self.encoder.channels, len(card.concepts))
        try:
            self.decoder.load_state_dict(_part(weights, "decoder."))
            self.domain = DomainCheck(**_part(weights, "domain.")).to(device)
        except (RuntimeError, TypeError) as error:
            raise InputError(
                f"The weights of '{card.name}' do not fit its card. Copy the model again."
            ) from error
        self.decoder.to(device).eval()

    @torch.inference_mode()
    def look(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[n, tile, tile] -> glimpse logits [n, concepts, h, w], and each tile's distance from the domain."""
        batch = torch.from_numpy(tiles[:, None]).to(self.device)
        features = self.encoder(batch)
        logits = _compete(self.decoder(features, batch)).contiguous()
        distances = self.domain(describe(features, batch, len(self.encoder.blocks)))
        return logits.cpu().numpy(), distances.cpu().numpy()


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


def _part(weights: Mapping[str, np.ndarray], prefix: str) -> dict[str, torch.Tensor]:
    return {n.removeprefix(prefix): torch.tensor(w) for n, w in weights.items() if n.startswith(prefix)}
