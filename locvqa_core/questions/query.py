"""What a question asks, once its wording is gone."""

from dataclasses import dataclass
from enum import StrEnum

from locvqa_core.imaging.measurements import Quantity


class Intent(StrEnum):
    PRESENCE = "presence"  # Is there any X here?
    IDENTITY = "identity"  # Is most of this X?
    CONTENTS = "contents"  # What is here?
    SHARE = "share"  # How much of this is X?
    SIDE = "side"  # Which side is this on? With a target: which kidney is this?
    MEASURE = "measure"
    LEARNED = "learned"  # outside the grammar: the model learned the words from its training questions


class Scope(StrEnum):
    REGION = "region"  # the whole scan where no region is given
    SLICE = "slice"  # all of the one slice that the region lies on
    SCAN = "scan"  # the whole scan, whatever the region
    IMAGE = "image"  # SLICE where the region lies on one slice, else SCAN


@dataclass(frozen=True)
class Target:
    """A structure as it was asked for: "kidney" stands for either of two concepts."""

    name: str
    concepts: tuple[str, ...]


@dataclass(frozen=True)
class Query:
    """Attributes:

    understood_as: The question in standard words, for the user to check.
    needs_all: The targets were joined by "and" rather than "or". Only PRESENCE may set it.
    negated: "Yes" and "no" change places, after the targets are joined.
    names_side: The answer depends on telling left from right.
    caveat: Why finding the targets would not settle what was asked, as when the model knows the
        portal vein only together with the splenic vein. An answer that finds them is then unsure.
    any_size: "How big?": the quantity is VOLUME, but AREA suits a region on one slice.
    """

    intent: Intent
    understood_as: str
    targets: tuple[Target, ...] = ()
    needs_all: bool = False
    negated: bool = False
    names_side: bool = False
    scope: Scope = Scope.REGION
    quantity: Quantity | None = None
    caveat: str | None = None
    any_size: bool = False
