"""Segments by name: picking them, and putting the name into a question."""

import re
from collections.abc import Sequence

from locvqa_core.errors import InputError
from locvqa_core.io.segments import Segment
from locvqa_core.questions.vocabulary import concept_name

REGION_PLACEHOLDER = re.compile(r"\{\s*region\s*\}", re.IGNORECASE)
_MAX_NAME_LETTERS = 80


def pick_segments(segments: Sequence[Segment], name: str | None) -> list[Segment]:
    """All segments if no name is given. Letter case counts only where it tells two segments apart."""
    if name is None:
        return list(segments)
    picked = [each for each in segments if each.name == name] or [
        each for each in segments if each.name.strip().casefold() == name.strip().casefold()
    ]
    if not picked:
        names = ", ".join(f"'{each.name}'" for each in segments)
        raise InputError(f"The region file has no segment '{name}'. Choose one of: {names}.")
    return picked


def fill_in_region(question: str, name: str | None) -> str:
    """Put a segment's name, in plain English, in place of {region}."""
    if not REGION_PLACEHOLDER.search(question):
        return question
    if name is None:
        raise InputError("{region} stands for a segment's name, but there is no region. Give a region file.")
    plain = concept_name(name) or name
    if len(plain) > _MAX_NAME_LETTERS:  # the words added keep the rest from being taken for the whole name
        plain = f"{plain[:_MAX_NAME_LETTERS]} (name shortened)"
    return REGION_PLACEHOLDER.sub(lambda _: plain, question)
