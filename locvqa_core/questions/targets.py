"""From the structures that a reading names to the model's concepts."""

from collections.abc import Iterator
from dataclasses import dataclass

from locvqa_core.errors import Declined
from locvqa_core.questions.grammar import Reading
from locvqa_core.questions.lexicon import Lexicon, Mention
from locvqa_core.questions.query import Target
from locvqa_core.questions.vocabulary import side_of

BOTH_SIDES = ("left", "right")


class NoSuchSide(Declined):
    """The body has one such structure, so a "right" beside it may be meant in another sense."""


@dataclass(frozen=True)
class Item:
    """One entry of a list of structures, with the grammar's marks on it."""

    mention: Mention
    marks: frozenset[str]

    @property
    def sides(self) -> list[str]:
        return [side for side in BOTH_SIDES if side in self.marks or side == self.mention.name.side]

    @property
    def bare_adjective(self) -> bool:
        return self.mention.name.adjective and "noun" not in self.marks


def items_of(reading: Reading) -> list[Item]:
    items: list[Item] = []
    mentions: list[Mention] = []
    marks: set[str] = set()
    for entry in reading:
        if isinstance(entry, Mention):
            mentions.append(entry)
        elif entry == "item":
            # With no name of its own ("the left kidney or the right"), an item repeats the one before.
            items.append(Item(_one_name(mentions) if mentions else items[-1].mention, frozenset(marks)))
            mentions, marks = [], set()
        else:
            marks.add(entry)
    return items


def _one_name(mentions: list[Mention]) -> Mention:
    """Two names in a row are one structure only as in "inferior vena cava (IVC)"."""
    if mentions[0].name != mentions[-1].name:
        said = " ".join(word for mention in mentions for word in mention.words)
        raise Declined(f'I did not understand "{said}".')
    return mentions[0]


def check_independent(items: list[Item], lexicon: Lexicon) -> None:
    """Decline lists in which a word of one item may belong to its neighbour too."""
    for index, item in enumerate(items[:-1]):
        following, last = items[index + 1], items[-1].mention
        shares_noun = len(last.words) > 1 and lexicon.knows(item.mention.words + last.words[-1:])
        if shares_noun or (item.bare_adjective and not last.name.adjective):  # "renal or splenic vein"
            raise _unfinished(item)
        has_sides = any(map(side_of, following.mention.name.concepts))
        if item.sides and has_sides and not (following.sides or following.marks & {"either", "both", "some"}):
            name = following.mention.name.structure  # "left kidney and adrenal"
            raise Declined(f'It is not clear which {name} is meant. Give its side, or say "either".')
        open_side = any(map(side_of, item.mention.name.concepts)) and not item.sides
        if open_side and any("side_last" in later.marks for later in items[index + 1 :]):
            name = item.mention.name.structure  # "kidney or adrenal on the left"
            raise Declined(f"It is not clear which {name} is meant. Put each side before its name.")


def _unfinished(item: Item) -> Declined:
    return Declined(f'It is not clear what "{" ".join(item.mention.words)}" refers to. Name it in full.')


def targets_of(item: Item) -> Iterator[Target]:
    """One target, or two for "both kidneys"."""
    name = item.mention.name
    paired = item.sides or item.marks & {"both", "either"}
    if not name.concepts:
        raise Declined(f'The model does not know "{" ".join(item.mention.words)}".')
    if item.bare_adjective and "article" in item.marks:  # "The splenic" is most often a vessel.
        raise _unfinished(item)
    if paired and name.single:
        raise NoSuchSide(f"The model does not divide the {name.structure} into left and right.")
    if "both" in item.marks:
        yield from (_one_side(item, side) for side in BOTH_SIDES)
    elif len(item.sides) == 1:
        yield _one_side(item, item.sides[0])
    elif item.sides and "either" not in item.marks:
        raise Declined(f"Two sides are given for the {name.structure}. Name one.")
    else:
        yield _whole(item)


def _one_side(item: Item, side: str) -> Target:
    name = item.mention.name
    concepts = tuple(concept for concept in name.concepts if side_of(concept) == side)
    if not concepts:
        raise Declined(f"The model does not know the {side} {name.structure} by itself.")
    return Target(f"{side} {name.structure}", concepts)


def _whole(item: Item) -> Target:
    name = item.mention.name
    unsided = tuple(concept for concept in name.concepts if not side_of(concept))
    if not unsided and len(name.concepts) == 1:  # A "no" would say nothing about the other side.
        raise Declined(f"The model knows only the {name.concepts[0]}.")
    return Target(name.structure, unsided or tuple(sorted(name.concepts)))
