"""Every name for a structure, and which of one model's concepts it stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from locvqa_core.errors import InputError
from locvqa_core.questions.synonyms import Synonym
from locvqa_core.questions.vocabulary import (
    SIDES,
    side_of,
    structure_named,
    structures,
    without_side,
    written_forms,
)
from locvqa_core.questions.words import Words, split_words


@dataclass(frozen=True)
class Name:
    """What a run of words names.

    Attributes:
        structure: The standard name, without a side.
        concepts: The model's concepts for it, of either side; none if the model lacks it.
        side: A side that is part of the name itself.
        single: The body has just one, so that "left" or "right" beside it cannot be its side.
        part: The structure asked for, where the model knows it only as a part of `structure`.
    """

    structure: str
    concepts: tuple[str, ...] = ()
    side: str | None = None
    single: bool = False
    adjective: bool = False
    part: str | None = None


@dataclass(frozen=True)
class Mention:
    words: Words
    name: Name


class Lexicon:
    def __init__(self, concepts: Sequence[str], synonyms: Sequence[Synonym] = ()) -> None:
        self._names: dict[Words, Name] = {}
        self.own = _own_names(concepts)
        # A later entry replaces an earlier one, so the more exact kinds of name come last.
        for structure in structures():
            if " and " not in structure.name:  # Unless the model merges them, these are two structures.
                self._add_all_names(structure.name, Name(structure.name, single=not structure.paired))
        for name in self.own:
            self._add_parts(name)
        self._add_loose_names()
        for name in self.own:
            self._add_compounds(name)
        for name in self.own:
            self._add_all_names(name.structure, name)
        for name in self.own:
            self._add_labels(name)
        for synonym in synonyms:
            self._add_synonym(synonym)
        self._beginnings = {words[:n] for words in self._names for n in range(1, len(words) + 1)}
        self.words = frozenset(word for words in self._names for word in words)

    def knows(self, words: Words) -> bool:
        return words in self._names

    def mentions_in(self, words: Words) -> dict[int, Mention]:
        """Names by the position of their first word. The longest name wins, and none lies inside another."""
        mentions, start = {}, 0
        while start < len(words):
            if mention := self._longest_at(words, start):
                mentions[start] = mention
            start += len(mention.words) if mention else 1
        return mentions

    def _longest_at(self, words: Words, start: int) -> Mention | None:
        mention, end = None, start + 1
        while end <= len(words) and words[start:end] in self._beginnings:
            if name := self._names.get(words[start:end]):
                mention = Mention(words[start:end], name)
            end += 1
        return mention

    def _add(self, words: Words, name: Name) -> None:
        self._names.update(dict.fromkeys(written_forms(words), name))

    def _add_all_names(self, text: str, name: Name) -> None:
        structure = structure_named(split_words(text))
        for noun in (structure.name, *structure.same) if structure else (text,):
            self._add(split_words(noun), name)
        for adjective in structure.adjectives if structure else ():
            self._names[split_words(adjective)] = replace(name, adjective=True)

    def _add_parts(self, name: Name) -> None:
        parts = name.structure.split(" and ")
        # "Head and neck tumor" is not made of a head and a neck tumor.
        if len(parts) > 1 and all(structure_named(split_words(part)) for part in parts):
            for part in parts:
                self._add_all_names(part, replace(name, part=part))

    def _add_loose_names(self) -> None:
        meanings: dict[str, list[Name]] = {}
        for structure in structures():
            name = self._names.get(split_words(structure.name))
            own = [n for n in self.own if structure_named(split_words(n.structure)) is structure]
            for loose in structure.loose:
                meanings.setdefault(loose, []).extend(own or ([name] if name and name.concepts else []))
        for loose, names in meanings.items():
            group = Name(loose, tuple(c for name in names for c in name.concepts), single=True)
            self._add(split_words(loose), names[0] if len(names) == 1 else group)

    def _add_compounds(self, name: Name) -> None:
        """A label "liver tumor" is also "hepatic neoplasm" and "tumor of the liver"."""
        words = split_words(name.structure)
        if structure_named(words):
            return
        for cut in range(1, len(words)):
            for first, last in product(_alternatives(words[:cut]), _alternatives(words[cut:])):
                self._add(first + last, name)
                if structure_named(first):
                    for form, link in product(written_forms(last), ("of", "of the", "in", "in the")):
                        self._add((*form, *link.split(), *first), name)

    def _add_labels(self, name: Name) -> None:
        for concept in name.concepts:
            words, side = split_words(without_side(concept)), side_of(concept)
            self._names[words] = name
            for cut, spelling in product(range(1, len(words)), [s for s in SIDES if SIDES[s] == side]):
                self._add((*words[:cut], spelling, *words[cut:]), replace(name, side=side))

    def _add_synonym(self, synonym: Synonym) -> None:
        structure = without_side(synonym.concept)
        name = self._names.get(split_words(structure), Name(structure))
        name = replace(name, side=side_of(synonym.concept) or name.side, adjective=False)
        taken = self._names.get(synonym.words)
        if taken and (taken.structure, taken.side) != (name.structure, name.side):
            if not taken.concepts and not name.concepts:
                return  # The line is for another model.
            raise InputError(
                f'{synonym.origin}: "{" ".join(synonym.words)}" already means "{taken.structure}". Remove it.'
            )
        for form in written_forms(synonym.words):
            self._names.setdefault(form, name)


def _own_names(concepts: Sequence[str]) -> list[Name]:
    """One name for each structure of the model, with both of its sides."""
    groups: dict[str, list[str]] = {}
    for concept in dict.fromkeys(concepts):
        groups.setdefault(without_side(concept), []).append(concept)
    names = []
    for label, members in groups.items():
        structure = structure_named(split_words(label))
        single = bool(structure and not structure.paired) and not any(map(side_of, members))
        names.append(Name(label, tuple(members), single=single))
    return names


def _alternatives(words: Words) -> Iterator[Words]:
    yield words
    if structure := structure_named(words):
        yield from map(split_words, (structure.name, *structure.same, *structure.adjectives))
