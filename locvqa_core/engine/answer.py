"""What the engine returns."""

from dataclasses import dataclass, field
from enum import StrEnum

from locvqa_core.engine.glimpses import Glimpses


class Status(StrEnum):
    ANSWERED = "answered"
    UNSURE = "unsure"
    DECLINED = "declined"


@dataclass(frozen=True)
class Answer:
    """Attributes:

    text: "yes" or "no" for a yes/no question, the name first for "what is this?"; None if declined.
    probability: Of "yes" for a yes/no question, else of the answer given; None if declined or measured.
    reason: Why the answer is unsure or declined.
    understood_as: The question in standard words; None if it was not understood.
    value, unit: The number, for a measurement or a share.
    detail: What else the reader should know, as sentences.
    model: The name of the model that answered; None for a measurement.
    shares: For "what is here?", each structure found and its fraction of the region, largest first.
    """

    question: str
    status: Status
    text: str | None = None
    probability: float | None = None
    reason: str | None = None
    understood_as: str | None = None
    value: float | None = None
    unit: str | None = None
    detail: str | None = None
    model: str | None = None
    shares: tuple[tuple[str, float], ...] = ()
    glimpses: Glimpses = field(default_factory=Glimpses, repr=False, compare=False)
