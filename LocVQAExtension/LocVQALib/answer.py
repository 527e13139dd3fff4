"""The engine's answer, as it reaches Slicer."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Glimpse:
    name: str
    peak_zyx: tuple[int, ...]


@dataclass(frozen=True)
class Answer:
    """The fields of `locvqa_core.Answer`, and `notes` on how the volume and region were taken from the scene.

    `status` is "answered", "unsure" or "declined". `probability` is that of "yes" for a yes/no question.
    """

    question: str
    status: str
    text: str | None = None
    probability: float | None = None
    reason: str | None = None
    understood_as: str | None = None
    value: float | None = None
    unit: str | None = None
    detail: str | None = None
    model: str | None = None
    notes: tuple[str, ...] = ()
    glimpses: tuple[Glimpse, ...] = ()

    @classmethod
    def from_message(cls, told: dict[str, Any], notes: tuple[str, ...]) -> "Answer":
        known = {field.name: told[field.name] for field in fields(cls)}
        known["notes"] = (*told["notes"], *notes)
        known["glimpses"] = tuple(Glimpse(name, tuple(peak_zyx)) for name, peak_zyx in told["glimpses"])
        return cls(**known)

    @property
    def full_detail(self) -> str:
        return " ".join(filter(None, [self.detail, *self.notes]))

    @property
    def probability_text(self) -> str:
        return probability_text(self.probability, self.text)


def probability_text(probability: float | None, answer_text: str | None) -> str:
    """Says what it is the probability of, and never rounds to a certainty."""
    if probability is None:
        return ""
    figure = "< 0.01" if probability < 0.005 else "> 0.99" if probability >= 0.995 else f"{probability:.2f}"
    return f"{figure} for yes" if answer_text in ("yes", "no") else figure
