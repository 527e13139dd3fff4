"""Models that a U-Net learns from beside the labels. Their mean errs less than any of them, but is slow."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from locvqa_core.errors import InputError
from locvqa_core.models.backends import open_network
from locvqa_core.models.card import Card
from locvqa_core.models.folder import Model, open_model
from locvqa_core.models.looking import Network
from locvqa_core.models.network import compete
from locvqa_core.transforms.preprocessing import Preprocessing


def open_teacher(name_or_folder: str) -> Model[Card]:
    model = open_model(name_or_folder)
    if not isinstance(model.card, Card) or not model.card.knows_extent or model.card.earlier:
        raise InputError(
            f"{name_or_folder} cannot teach: that takes a default model which learned from segmentations "
            "and was never extended. Remove it from `teachers`."
        )
    return model


def check_teacher(
    card: Card, concepts: Sequence[str], preprocessing: Preprocessing, split: dict[str, object]
) -> None:
    """A teacher that learned from the validation patients would make the calibration too bold."""
    if card.concepts != tuple(concepts) or any(card.training.get(key) != split[key] for key in split):
        raise InputError(
            f"The teacher {card.name} learned other concepts or from other patients. "
            "Train it on this data, with the same `seed` and `validation_share`."
        )
    if card.preprocessing not in (preprocessing, preprocessing.model_copy(update={"context_mm": 0.0})):
        raise InputError(
            f"The teacher {card.name} sees images in another way. Give both the same `preprocessing`; "
            "only its `context_mm` may be 0."
        )


@dataclass
class Teachers:
    models: Sequence[Model[Card]]
    device: str

    @property
    def content(self) -> list[str]:
        return [model.card.weights_sha256 for model in self.models]

    @cached_property
    def _networks(self) -> list[Network]:
        return [open_network(model, self.device) for model in self.models]

    def logits(self, tiles: Tensor) -> Tensor:
        """[n, 1 or 3, tile, tile] -> their mean [n, concepts, h, w], after the concepts have competed."""
        seen = []
        for model, network in zip(self.models, self._networks, strict=True):
            preprocessing = model.card.preprocessing
            shown = tiles if len(preprocessing.tile_shape) == 3 else tiles[:, tiles.shape[1] // 2]
            parts = (network.look(each.contiguous().numpy())[0] for each in shown.split(network.batch_slices))
            logits = torch.from_numpy(np.concatenate(list(parts)))
            seen.append(compete(logits) if model.card.overlapping else logits)
        return torch.stack(seen).mean(dim=0)
