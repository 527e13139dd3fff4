"""Concepts' plain English names, sides and codes."""

import re

SIDES = {"left": "left", "lt": "left", "l": "left", "right": "right", "rt": "right", "r": "right"}


def concept_name(label: str) -> str:
    """A data set's label in plain English: "kidney_right" is "right kidney"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", label)
    words = re.split(r"[\s_]+", spaced.lower().replace("-", " ").strip(" _"))
    # A lone letter inside a name is seldom a side.
    sided = [i for i, w in enumerate(words) if w in SIDES and (len(w) > 2 or i in (0, len(words) - 1))]
    if len(sided) == 1 and len(words) > 1:
        words.insert(0, SIDES[words.pop(sided[0])])
    return " ".join(words)


def side_of(concept: str) -> str | None:
    """The side that a concept names: "left", "right" or None."""
    first, *rest = concept.split(" ")
    both = {"left", "right"}
    return first if first in both and rest and both.isdisjoint(rest) else None


def without_side(concept: str) -> str:
    return concept.partition(" ")[2] if side_of(concept) else concept


def snomed_code(concept: str) -> tuple[str, str] | None:
    return None
