"""The settings for training a model of open questions."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from locvqa_core.models.open_questions.card import Design, Improved
from locvqa_core.training.base_config import BaseConfig


class OpenConfig(BaseConfig):
    kind: Literal["open-questions"] = "open-questions"
    design: Design = Improved()
    glove: Path | None = Field(default=None, description="For the paper's decoder; without it, a substitute")
    optimizer: Literal["adamw", "adam", "rmsprop"] = "adamw"
    learning_rate: float = Field(default=1.5e-3, gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    epochs: int = Field(default=14, ge=1)
    views: int = Field(
        default=0, ge=0, le=64, description="Varied copies of each picture with many questions"
    )
    batch_size: int = Field(default=192, ge=1, description="Questions; those of one picture stay together")
    most_questions: int = Field(default=16, ge=1, description="Of one picture in one batch")
