"""The settings that every kind of model has."""

from pydantic import Field

from locvqa_core.models.card import Section, Source


class BaseConfig(Section):
    """What is None is taken from the data set."""

    kind: str
    name: str | None = None
    description: str | None = None
    limits: tuple[str, ...] = ()
    data: Source | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)
