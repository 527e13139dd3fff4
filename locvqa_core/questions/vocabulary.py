"""Concepts' plain English names, sides and codes."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from locvqa_core.questions.words import Words, split_words

SIDES = {"left": "left", "lt": "left", "l": "left", "right": "right", "rt": "right", "r": "right"}


@dataclass(frozen=True)
class Structure:
    """An entry of anatomy.toml, which explains the fields."""

    name: str
    same: Sequence[str] = ()
    adjectives: Sequence[str] = ()
    loose: Sequence[str] = ()
    paired: bool = False
    finding: bool = False
    snomed: Sequence[str] = ()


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
    """SNOMED CT value and meaning. The code is that of the structure; it does not give the side."""
    structure = structure_named(split_words(without_side(concept)))
    return (structure.snomed[0], structure.snomed[1]) if structure and structure.snomed else None


def is_normal_anatomy(concept: str) -> bool:
    """False for a finding, and for any name that is not in the vocabulary."""
    structure = structure_named(split_words(without_side(concept)))
    return structure is not None and not structure.finding


def structure_named(words: Words) -> Structure | None:
    return _by_exact_name().get(words)


@cache
def structures() -> tuple[Structure, ...]:
    entries = tomllib.loads(read_data("anatomy.toml"))
    return tuple(Structure(name, **fields) for name, fields in entries.items())


def read_data(name: str) -> str:
    return files("locvqa_core.questions").joinpath(name).read_text(encoding="utf-8")


@cache
def _by_exact_name() -> dict[Words, Structure]:
    return {
        form: structure
        for structure in structures()
        for name in (structure.name, *structure.same)
        for form in written_forms(split_words(name))
    }


def written_forms(words: Words) -> list[Words]:
    """A name in singular and plural, each also run together as in "PortalVein"."""
    forms = [words, *((*words[:-1], last) for last in _other_number(words[-1]))] if words else []
    if len(words) > 1 and all(len(word) > 1 and word.isalpha() for word in words):
        forms += [("".join(form),) for form in forms]
    if len(words) > 1 and words[0] == "a":  # a label such as A_Renal, as split_words leaves it
        forms.append(("art", *words[1:]))
    return forms


def _other_number(noun: str) -> list[str]:
    # The plural of an abbreviation may be another one: PV, PVS.
    if len(noun) < 3 or not noun.isalpha() or noun.endswith(("us", "is", "as")):
        return []
    if noun.endswith(("ss", "x", "ch", "sh")):
        return [noun + "es", noun + "s"]
    if noun.endswith("ies"):
        return [noun[:-3] + "y"]
    if noun.endswith("sses"):
        return [noun[:-2]]
    if noun.endswith("s"):
        return [noun[:-1]] if len(noun) > 3 else []
    return [noun[:-1] + "ies" if re.search("[^aeiou]y$", noun) else noun + "s"]
