"""Putting one question about one slice to the network."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from locvqa_core.engine.learned import SliceCache
from locvqa_core.models.folder import Model
from locvqa_core.models.localized.card import KnownQuestion, LocalizedCard
from locvqa_core.models.localized.inputs import cells_for, picture_for, tokens_of, words_for
from locvqa_core.models.localized.network import Batch
from locvqa_core.models.localized.resnet import ResNetEncoder
from locvqa_core.models.localized.stored import describe, restore
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.whole_image import as_picture, resized

CACHE_BYTES = 512 * 2**20
PICTURE_SHARE = 0.9  # of the limit: a picture has no header or values to tell MR from CT


@dataclass(frozen=True, eq=False)
class Look:
    """`probabilities` are calibrated, and over the question's own answers. `glimpses` is [glimpses, h, w]."""

    probabilities: dict[str, float]
    glimpses: np.ndarray

    @property
    def answer(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def confidence(self) -> float:
        return self.probabilities[self.answer]

    @property
    def yes(self) -> float:
        return self.probabilities.get("yes", 0.0)


class Looker:
    """A slice's features are kept, so further questions skip the backbone, except to crop or draw."""

    def __init__(self, model: Model[LocalizedCard], device: str) -> None:
        self.card, self.device = model.card, device
        self.network, self.domain = restore(model, device)
        self.encoder = ResNetEncoder(self.card.backbone, device)
        self.cache = SliceCache[Tensor](
            CACHE_BYTES // (4 * self.card.backbone.channels * self.card.backbone.cells**2)
        )

    def is_familiar(self, view: AxialView, index: int) -> bool:
        is_guessed = self.card.pictures.from_volumes and view.scan.is_picture
        limit = self.card.max_distance * (PICTURE_SHARE if is_guessed else 1)
        return float(self.domain(describe(self._features(view, index))[None])) <= limit

    @torch.no_grad()
    def look(self, view: AxialView, index: int, mask: np.ndarray, known: KnownQuestion) -> Look:
        card, method = self.card, self.card.architecture.method
        if method.changes_image:
            features = self.encoder(
                picture_for(method, self._picture(view, index), mask, card.backbone.pixels)
            )
        else:
            features = self._features(view, index)
        words = words_for(method, known.text, mask, card.wording.frame, card.wording.region_shape)
        batch = Batch(
            features[None],
            torch.tensor([[tokens_of(words, card.wording)]]),
            torch.from_numpy(cells_for(method, mask, card.backbone.cells))[None, None],
            torch.ones(1, 1, dtype=torch.bool),
        ).to(self.device)
        logits = self.network(batch)[0, [card.answers.index(answer) for answer in known.answers]]
        probabilities = (logits / known.temperature).softmax(dim=0).tolist()
        glimpses = self.network.glimpses(batch)[0].unflatten(1, (card.backbone.cells, -1))
        return Look(dict(zip(known.answers, probabilities, strict=True)), glimpses.cpu().numpy())

    def _features(self, view: AxialView, index: int) -> Tensor:
        pixels = self.card.backbone.pixels
        return self.cache.get(
            view.scan, index, lambda: self.encoder(resized(self._picture(view, index), pixels))
        )

    def _picture(self, view: AxialView, index: int) -> np.ndarray:
        return as_picture(view.scan, view.slice(index), self.card.pictures.window)
