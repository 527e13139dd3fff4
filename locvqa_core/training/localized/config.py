"""The settings for training a localized-attention model. The defaults are the paper's."""

from typing import Literal

from pydantic import Field

from locvqa_core.models.localized.card import Architecture, ResNet
from locvqa_core.training.base_config import BaseConfig


class LocalizedConfig(BaseConfig):
    """Attributes:

    patience: Epochs without a lower validation loss before training stops.
    rate_patience: The same, before the learning rate falls to a tenth.
    flips: Horizontal. None flips unless a question names a side, which a flip would make wrong.
    questions_per_image: At most this many about one image come together in a batch.
    """

    kind: Literal["localized-attention"] = "localized-attention"
    backbone: ResNet = ResNet()
    architecture: Architecture = Architecture()
    epochs: int = Field(default=100, ge=1)
    patience: int = Field(default=20, ge=1)
    rate_patience: int = Field(default=10, ge=1)
    batch_size: int = Field(default=64, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0)
    flips: bool | None = None
    questions_per_image: int = Field(default=8, ge=1)
