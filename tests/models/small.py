"""An untrained U-Net model on small tiles, whose glimpses still vary with the image."""

import numpy as np
import torch

from locvqa_core.models.card import Head
from locvqa_core.models.domain import DomainCheck
from locvqa_core.models.folder import Model
from locvqa_core.models.network import own_weights
from locvqa_core.models.unet import UNet
from locvqa_core.transforms.preprocessing import Preprocessing
from tests.engine.painted import CARD

PREPROCESSING = Preprocessing(mm_per_pixel=4, tile_pixels=56, context_mm=5)
DOMAIN = CARD.domain.model_copy(update={"max_distance": 1e9})


def some_tiles(count):
    return np.random.default_rng(0).random((count, *PREPROCESSING.tile_shape), np.float32)


def small_model(seed=0):
    torch.manual_seed(seed)
    unet, tiles = UNet(len(CARD.concepts)).eval(), torch.from_numpy(some_tiles(1))
    torch.nn.init.zeros_(unet.concepts.bias)
    size = sum(part.shape[1] for part in unet.describe(unet.encode(tiles), tiles))
    card = CARD.model_copy(update={"backbone": None, "preprocessing": PREPROCESSING, "domain": DOMAIN})
    return Model(card, own_weights(unet, DomainCheck(torch.zeros(size), torch.eye(size))))


def continued_model():
    """It keeps two of an earlier head's three concepts."""
    earlier, own = small_model(1), small_model(2)
    names = tuple(f"old {name}" for name in CARD.concepts)
    presence = dict.fromkeys(names, CARD.calibration.presence["liver"])
    calibration = CARD.calibration.model_copy(update={"presence": presence})
    head = Head(concepts=names, kept=names[::2], overlapping=True, domain=DOMAIN, calibration=calibration)
    card = own.card.model_copy(update={"earlier": (head,), "concepts": head.kept + CARD.concepts})
    return Model(card, {**own.weights, **{f"earlier.0.{name}": w for name, w in earlier.weights.items()}})
