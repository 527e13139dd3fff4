"""The settings of a training run."""

from pathlib import Path

import yaml
from pydantic import Field

from locvqa_core.errors import InputError
from locvqa_core.models.card import Backbone, Section, Source
from locvqa_core.models.documents import read_limited, validate
from locvqa_core.transforms.preprocessing import Preprocessing


class Config(Section):
    """What is None is taken from the data set."""

    name: str | None = None
    description: str | None = None
    limits: tuple[str, ...] = ()
    data: Source | None = None
    preprocessing: Preprocessing = Preprocessing()
    backbone: Backbone = Backbone()
    validation_share: float = Field(default=0.2, gt=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    tiles: int = Field(default=6_400, ge=1, description="Augmented slices to cache, over all training scans")
    epochs: int = Field(default=8, ge=1)
    batch_size: int = Field(default=8, ge=2)
    learning_rate: float = Field(default=3e-3, gt=0)
    weight_decay: float = Field(default=0.2, ge=0)


def read_config(path: Path) -> Config:
    remedy = "See docs/training.md for the settings."
    try:
        content = yaml.safe_load(read_limited(path))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML ({' '.join(str(error).split())}). {remedy}") from error
    return validate(content or {}, Config, path, remedy)
