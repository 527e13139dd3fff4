"""card.json: what a model is, how it is fed, what it may be asked and how well it did."""

import math
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from locvqa_core.imaging.scan import Scan
from locvqa_core.transforms.preprocessing import Preprocessing

FORMAT_VERSION = 3
Probability = Annotated[float, Field(ge=0, le=1)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]

ANY_PICTURE = ("OT", "SC", "XC")  # DICOM's "other", secondary capture and external camera
SCORE_FLOOR = 1e-5  # lower scores are not told apart


def score_logit(score: float) -> float:
    score = min(max(score, SCORE_FLOOR), 1 - 1e-6)
    return math.log(score / (1 - score))


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Backbone(Section):
    """A frozen timm vision transformer, pinned to one file of weights."""

    name: str = Field(default="vit_small_patch14_reg4_dinov2.lvd142m", pattern=r"^\w+\.\w+$")
    revision: str = Field(default="c04b5193082a8d5b0c4856c7937384a48136c5de", pattern=r"^\w+$")
    sha256: Sha256 = "dca70548ecd7b03ffba6172c4db403014511b5ee6073f9fca72ba9e6e602a25d"
    blocks: tuple[Annotated[int, Field(ge=0)], ...] = Field(default=(5, 8, 11), min_length=1, max_length=12)


class Sigmoid(Section):
    """An increasing map from the logit of a score to the logit of a probability."""

    slope: float = Field(default=1.0, gt=0)
    intercept: float = 0.0

    def __call__(self, score: float) -> float:
        return (1 + math.tanh((self.slope * score_logit(score) + self.intercept) / 2)) / 2


class Band(Section):
    """Probabilities from `low` to `high` are unsure. By default all are."""

    low: Probability = 0.0
    high: Probability = 1.0

    def decides(self, probability: float) -> bool:
        return not self.low <= probability <= self.high


class Calibration(Section):
    """Fitted on validation patients.

    Below `neighbour_limit`, evidence that only borders another structure's outline is a firm "no".
    `outline_identity` takes the place of `identity` for a region that outlines the structure asked about.
    `bands` take the place of `presence_band` for the concepts that need a wider one.
    Answers about `poorly_learned` concepts are always unsure, as is a "yes" about a whole scan up to its
    concept's `whole_scan_limits`, and a region that covers less of a slice than `least_region_share`.
    """

    presence: dict[str, Sigmoid]
    presence_band: Band = Band()
    neighbour_limit: float = Field(default=0.0, ge=0, le=0.5)
    identity: Sigmoid = Sigmoid()
    outline_identity: Sigmoid = Sigmoid()
    identity_band: Band = Band()
    share: Sigmoid = Sigmoid()
    bands: dict[str, Band] = Field(default_factory=dict)
    poorly_learned: tuple[str, ...] = ()
    whole_scan_limits: dict[str, Probability] = Field(default_factory=dict)
    least_region_share: Probability = 0.0


class Domain(Section):
    """The images that the model may be asked about. The defaults are those of format 1: CT volumes.

    Attributes:
        modality: None where the training data did not say, and was not CT.
        is_pictures, has_geometry: What the training images were. Others can get only unsure answers.
        has_any_colour: They were both grey and in colour.
        has_fat: Each of their slices could be told for CT by its fat.
        has_midline: They showed both sides of the body.
    """

    modality: str | None
    min_extent_mm: float = Field(ge=0)
    max_pixel_mm: float = Field(gt=0)
    max_distance: float = Field(default=1e9, gt=0)
    max_picture_distance: float = Field(default=1e9, gt=0)
    max_tilt_degrees: float = 35.0
    is_pictures: bool = False
    has_geometry: bool = True
    has_any_colour: bool = False
    has_fat: bool = True
    has_midline: bool = True

    def distance_limit(self, scan: Scan) -> float:
        return self.max_picture_distance if scan.is_picture else self.max_distance

    def has_modality_of(self, scan: Scan) -> bool:
        if self.modality is None:
            return scan.modality != "CT" or self.is_pictures
        return scan.modality in (None, self.modality) or (self.is_pictures and scan.modality in ANY_PICTURE)


class Head(Section):
    """The decoder of a model that training went on from, unchanged. It answers for its `kept` concepts."""

    concepts: tuple[str, ...] = Field(min_length=1, max_length=255)
    kept: tuple[str, ...]
    overlapping: bool
    domain: Domain
    calibration: Calibration


class Source(Section):
    """The training data's origin."""

    credit: str = "not stated"
    licence: str = "not stated"


class BaseCard(Section):
    """What every kind of model says of itself. A card of format 1 has no `kind`, and is a `Card`."""

    is_automatic: ClassVar[bool] = False  # if bundled, it is tried when the user names no model

    format_version: Literal[1, 2, 3] = 3
    kind: str
    name: str
    description: str
    limits: tuple[str, ...] = ()
    data: Source
    training: dict[str, Any] = {}
    figures: dict[str, Any] = {}
    weights_sha256: Sha256 = "0" * 64

    def summary(self) -> list[str]:
        """What can be asked and how well it was answered, a line each."""
        raise NotImplementedError

    def suits(self, scan: Scan) -> bool:
        """Whether the header alone leaves it possible that this is an image for the model."""
        return True


class Card(BaseCard):
    """The default kind: one glimpse for each concept.

    Attributes:
        backbone: None where the model's own U-Net does all the looking.
        concepts: Those kept from `earlier` heads, in order, then the model's own.
        overlapping: A pixel may hold several of its own concepts.
        always_present: No training patient lacked these, so a whole scan is not judged for them.
        knows_extent: False after training on answers alone, which teach only presence.
    """

    is_automatic: ClassVar[bool] = True

    kind: Literal["glimpse"] = "glimpse"
    concepts: tuple[str, ...] = Field(min_length=1, max_length=255)
    preprocessing: Preprocessing
    backbone: Backbone | None
    domain: Domain
    calibration: Calibration
    overlapping: bool = False
    always_present: tuple[str, ...] = ()
    knows_extent: bool = True
    earlier: tuple[Head, ...] = Field(default=(), max_length=16)

    @property
    def own_concepts(self) -> tuple[str, ...]:
        return self.concepts[sum(len(head.kept) for head in self.earlier) :]

    def head_of(self, concept: str) -> int | None:
        """The position in `earlier`; None for one of the model's own."""
        return next((at for at, head in enumerate(self.earlier) if concept in head.kept), None)

    def calibration_of(self, concept: str) -> Calibration:
        at = self.head_of(concept)
        calibration = self.calibration if at is None else self.earlier[at].calibration
        band = calibration.bands.get(concept)
        return calibration.model_copy(update={"presence_band": band}) if band else calibration

    def suits(self, scan: Scan) -> bool:
        has_colour = self.domain.has_any_colour or scan.is_colour == self.preprocessing.colour
        return has_colour and self.domain.has_modality_of(scan)

    def summary(self) -> list[str]:
        lines = [f"Structures: {', '.join(self.concepts)}"]
        if poor := [name for name in self.concepts if name in self.calibration_of(name).poorly_learned]:
            lines.append(f"Always unsure, as validation did not show them learned: {', '.join(poor)}")
        if self.always_present:
            lines.append(f"Only for a region, as no patient lacked them: {', '.join(self.always_present)}")
        if self.figures.get("auc") is not None:
            questions = f"{self.figures['questions']} {self.figures['split']} questions"
            lines.append(f"AUC: {self.figures['auc']:.3f} ({questions})")
        for kind, figures in self.figures.get("kinds", {}).items():
            if kind in ("large", "small") and figures["auc"] is not None:
                patients = f"{self.figures['patients']} {self.figures['split']} patients"
                lines.append(f"AUC on {kind} boxes: {figures['auc']:.3f} ({patients})")
        return lines

    @model_validator(mode="after")
    def _every_concept_is_calibrated(self) -> "Card":
        kept = tuple(concept for head in self.earlier for concept in head.kept)
        if (
            sorted(self.own_concepts) != sorted(self.calibration.presence)
            or kept + self.own_concepts != self.concepts
            or any(not {*h.kept} <= {*h.concepts} == {*h.calibration.presence} for h in self.earlier)
        ):
            raise ValueError("the concepts and their calibration differ")
        return self

    @model_validator(mode="after")
    def _network_takes_its_tiles(self) -> "Card":
        check_context(self.preprocessing, self.backbone)
        return self


def check_context(preprocessing: Preprocessing, backbone: Backbone | None) -> None:
    if preprocessing.context_mm and backbone:
        raise ValueError("only the U-Net sees neighbouring slices, so context_mm needs `backbone: null`")
