"""Putting one question about one slice to the network."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from locvqa_core.engine.learned import SliceCache
from locvqa_core.models.device import choose_device, training_dtype
from locvqa_core.models.folder import Model
from locvqa_core.models.localized.card import KnownQuestion, LocalizedCard
from locvqa_core.models.localized.inputs import cells_for, picture_for, tokens_of, words_for
from locvqa_core.models.localized.resnet import ResNetEncoder
from locvqa_core.models.localized.stored import describe, restore
from locvqa_core.transforms.appearance import may_be_hounsfield
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.whole_image import as_picture, resized

CACHE_BYTES = 512 * 2**20
KEPT_QUESTIONS = 256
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
        # Features are computed and kept in the precisions of training. A scan of 600 slices then fits.
        self.encoder = ResNetEncoder(self.card.backbone, device, training_dtype(choose_device(device)))
        self.cache = SliceCache[Tensor | None](
            CACHE_BYTES // (2 * self.card.backbone.channels * self.card.backbone.cells**2)
        )
        self._read = lru_cache(KEPT_QUESTIONS)(self._read_anew)  # one question is put to many slices

    @torch.no_grad()
    def look(self, view: AxialView, index: int, mask: np.ndarray, known: KnownQuestion) -> Look | None:
        """None for a slice that is unlike the training images."""
        card, method = self.card, self.card.architecture.method
        features = self.cache.get(view.scan, index, lambda: self._familiar_features(view, index))
        if features is None:
            return None
        if method.changes_image:
            picture = as_picture(view.scan, view.slice(index), card.pictures.window)
            features = self.encoder(picture_for(method, picture, mask, card.backbone.pixels)).half()
        words = words_for(method, known.text, mask, card.wording.frame, card.wording.region_shape)
        logits, glimpses = self.network.look(
            features.float(),
            self._read(tuple(tokens_of(words, card.wording))),
            torch.from_numpy(cells_for(method, mask, card.backbone.cells)).to(self.device),
        )
        own = logits[[card.answers.index(answer) for answer in known.answers]]
        return Look(
            dict(zip(known.answers, (own / known.temperature).softmax(dim=0).tolist(), strict=True)),
            glimpses.unflatten(1, (card.backbone.cells, -1)).cpu().numpy(),
        )

    def _familiar_features(self, view: AxialView, index: int) -> Tensor | None:
        scan, values, pictures = view.scan, view.slice(index), self.card.pictures
        if pictures.modality == "CT" and not scan.is_picture and not may_be_hounsfield(values):
            return None
        picture = resized(as_picture(scan, values, pictures.window), self.card.backbone.pixels)
        features = self.encoder(picture).half()
        limit = self.card.max_distance * (PICTURE_SHARE if pictures.from_volumes and scan.is_picture else 1)
        return features if float(self.domain(describe(features)[None])) <= limit else None

    def _read_anew(self, tokens: tuple[int, ...]) -> Tensor:
        return self.network.read(torch.tensor([tokens], device=self.device))[0]
