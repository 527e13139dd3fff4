"""The settings for training the default kind of model."""

from typing import Literal

from pydantic import Field, model_validator

from locvqa_core.models.card import Backbone, check_context
from locvqa_core.training.base_config import BaseConfig
from locvqa_core.transforms.preprocessing import Preprocessing


class Config(BaseConfig):
    """What is None is taken from the data set, as is each field of `preprocessing` that is not given."""

    kind: Literal["glimpse"] = "glimpse"
    preprocessing: Preprocessing = Preprocessing()
    backbone: Backbone | None = Field(default=Backbone(), description="None trains a whole U-Net")
    start_from: str | None = Field(default=None, description="A bundled model's name, or a model folder")
    teachers: tuple[str, ...] = Field(
        default=(), max_length=16, description="Models that a U-Net learns from"
    )
    mirror: bool | None = None
    normal_anatomy: bool | None = None
    validation_share: float = Field(default=0.2, gt=0, lt=1)
    tiles: int = Field(default=6_400, ge=1, le=10_000_000, description="Augmented slices to cache, in all")
    epochs: int = Field(default=8, ge=1, le=10_000)
    batch_size: int = Field(default=8, ge=2, le=4096)
    learning_rate: float = Field(default=3e-3, gt=0)
    weight_decay: float = Field(default=0.2, ge=0)

    @model_validator(mode="after")
    def _network_takes_its_tiles(self) -> "Config":
        check_context(self.preprocessing, self.backbone)
        if self.teachers and (self.backbone or self.start_from):
            raise ValueError("teachers need backbone: null, and cannot be combined with start_from")
        return self
