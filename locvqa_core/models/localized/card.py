"""The card of a localized-attention model."""

from enum import StrEnum
from typing import Literal

from pydantic import Field, model_validator

from locvqa_core.models.card import BaseCard, Probability, Section, Sha256
from locvqa_core.transforms.axial import Plane

Shape = Literal["rectangle", "ellipse"]
YES_NO = ("no", "yes")
STRIDE = 32  # picture pixels per cell of a ResNet's last feature map


class Method(StrEnum):
    """How the region reaches the model."""

    NO_MASK = "no-mask"
    REGION_IN_TEXT = "region-in-text"
    CROP_REGION = "crop-region"
    DRAW_REGION = "draw-region"
    LOCALIZED_ATTENTION = "localized-attention"

    @property
    def changes_image(self) -> bool:
        return self in (Method.CROP_REGION, Method.DRAW_REGION)


class HubWeights(Section):
    """One model.safetensors on Hugging Face, with torchvision's parameter names."""

    repository: str = Field(pattern=r"^\w[\w-]*/\w[\w.-]*$")
    revision: str = Field(pattern=r"^\w+$")
    sha256: Sha256


class ResNet(Section):
    """A frozen torchvision ResNet. Without `weights` it has torchvision's own, which their checksum pins."""

    name: Literal["resnet18", "resnet34", "resnet50", "resnet101", "resnet152"] = "resnet152"
    weights: HubWeights | None = None
    pixels: int = Field(default=448, ge=2 * STRIDE, le=1024, multiple_of=STRIDE)

    @property
    def channels(self) -> int:
        return 512 if self.name in ("resnet18", "resnet34") else 2048

    @property
    def cells(self) -> int:
        return self.pixels // STRIDE


class Architecture(Section):
    """The defaults are the paper's. `attention` names a class of the user's own, as "module:Class"."""

    method: Method = Method.LOCALIZED_ATTENTION
    attention: str | None = Field(default=None, pattern=r"^[\w.]+:\w+$")
    word_size: int = Field(default=300, ge=1, le=4096)
    question_size: int = Field(default=1024, ge=1, le=4096)
    attention_size: int = Field(default=512, ge=1, le=4096)
    glimpses: int = Field(default=2, ge=1, le=8)
    classifier_size: int = Field(default=1024, ge=1, le=4096)
    dropout: float = Field(default=0.25, ge=0, le=0.9)

    @model_validator(mode="after")
    def _own_attention_gets_the_mask(self) -> "Architecture":
        if self.attention and self.method is not Method.LOCALIZED_ATTENTION:
            raise ValueError("an attention class of your own needs the method localized-attention")
        return self


class Pictures(Section):
    """How the training pictures were made. `from_volumes`: from scans with patient geometry."""

    modality: str | None = None
    window: tuple[float, float] | None = None
    from_volumes: bool = False
    plane: Plane = "axial"


class Wording(Section):
    """What turns a question into numbers. `frame` is the grid in which region-in-text counts pixels."""

    words: tuple[str, ...] = Field(max_length=100_000)
    tokens: int = Field(ge=1, le=500)
    frame: tuple[int, int]
    region_shape: Shape


class KnownQuestion(Section):
    """A question that the model was trained on. Only the answers that it had in training are given.

    Attributes:
        shape: Of the mask. For a question about the whole image, that mask fills the image.
        areas: The least and greatest share of the image that its regions covered.
        temperature, decisive: Fitted on validation images: what divides the logits, and the probability
            above which an answer was right often enough.
    """

    text: str = Field(pattern=r"\w")
    concept: str | None
    is_about_region: bool
    shape: Shape
    answers: tuple[str, ...] = Field(min_length=1)
    areas: tuple[Probability, Probability]
    temperature: float = Field(default=1.0, gt=0)
    decisive: Probability = 1.0

    @property
    def is_yes_no(self) -> bool:
        return set(self.answers) <= set(YES_NO)


class LocalizedCard(BaseCard):
    kind: Literal["localized-attention"] = "localized-attention"
    backbone: ResNet
    architecture: Architecture
    wording: Wording
    answers: tuple[str, ...] = Field(min_length=2, max_length=2000)
    questions: tuple[KnownQuestion, ...] = Field(min_length=1)
    pictures: Pictures
    is_colour: bool
    max_distance: float = Field(default=1e9, gt=0)

    @model_validator(mode="after")
    def _answers_are_known(self) -> "LocalizedCard":
        if not {answer for question in self.questions for answer in question.answers} <= set(self.answers):
            raise ValueError("a question has an answer that the model lacks")
        return self

    def summary(self) -> list[str]:
        method = self.architecture.attention or self.architecture.method
        lines = [f"Method: {method}, on {self.backbone.name} at {self.backbone.pixels} px"]
        lines += [f"Question: {question.text}" for question in self.questions]
        for label, key in (("Accuracy", "accuracy"), ("AUC", "auc"), ("AP", "ap")):
            if (value := self.figures.get(key, {}).get("overall")) is not None:
                lines.append(f"{label}: {value:.3f} ({self.figures['split']} questions)")
        return lines
