"""What to tell someone whose question was declined."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from locvqa_core.imaging.measurements import Quantity
from locvqa_core.questions.lexicon import Lexicon, Name
from locvqa_core.questions.query import Intent, Query, Target
from locvqa_core.questions.vocabulary import side_of
from locvqa_core.questions.wording import in_standard_words
from locvqa_core.questions.words import Words

_MOST_OFFERED = 3
_TYPED_AS = {"art": "a(?:rt)?", "is": "[i']?s", "am": "[a']?m", "are": "[a']re", "have": "(?:ha|')?ve"}
_GAP = "[ _,.?!;:/-]*+"
_QUANTITY_HINTS = {
    Quantity.VOLUME: {"volume", "size", "big", "large", "enlarged", "small", "voxels"},
    Quantity.AREA: {"area", "surface"},
    Quantity.LONG_AXIS: {"diameter", "long", "length", "wide", "width", "dimensions", "axis", "measure"},
    Quantity.DIAMETER_3D: {"length", "long", "height", "tall", "craniocaudal", "extent"},
    Quantity.MEAN: {"mean", "median", "density", "attenuation", "hu", "suv", "intensity", "enhancing"},
    Quantity.STANDARD_DEVIATION: {"sd", "deviation", "variance", "noise", "heterogeneous", "homogeneous"},
}


def example_questions(concepts: Sequence[str]) -> list[str]:
    """Questions to start from, each of which the model can answer."""
    questions = [_ask(Intent.CONTENTS)] if concepts else []
    questions += [_ask(Intent.PRESENCE, concept) for concept in concepts]
    questions += [
        _ask(intent, concept) for concept in concepts[:1] for intent in (Intent.IDENTITY, Intent.SHARE)
    ]
    if any(map(side_of, concepts)):
        questions.append(_ask(Intent.SIDE))
    return questions + [_measure(q) for q in (Quantity.VOLUME, Quantity.LONG_AXIS, Quantity.MEAN)]


def nearest_questions(words: Words, lexicon: Lexicon) -> list[str]:
    concepts = [concept for name in _related_names(words, lexicon) for concept in _on_side(name, words)]
    questions = [_measure(quantity) for quantity, hints in _QUANTITY_HINTS.items() if hints & set(words)]
    if concepts and {"much", "percentage", "percent", "fraction", "all", "only", "entirely"} & set(words):
        questions.append(_ask(Intent.SHARE, concepts[0]))
    questions += [_ask(Intent.PRESENCE, concept) for concept in concepts]
    if lexicon.own and not concepts and {"side", "left", "right"} & set(words):
        questions.append(_ask(Intent.SIDE))
    questions.append(_ask(Intent.CONTENTS) if lexicon.own else _measure(Quantity.VOLUME))
    return list(dict.fromkeys(questions))[:_MOST_OFFERED]


def quoted(phrases: Iterable[str], joiner: str = ", ") -> str:
    printable = ("".join(c if c.isprintable() else "\ufffd" for c in phrase) for phrase in phrases)
    return joiner.join(f'"{phrase}"' for phrase in printable)


def as_typed(reason: str, text: str) -> str:
    """The reason, with each phrase that it quotes from the text in the user's own case and punctuation."""

    def retyped(quotation: re.Match[str]) -> str:
        words = (_TYPED_AS.get(word, re.escape(word)) for word in quotation[1].replace(",", " ").split())
        found = re.search(rf"(?<![^\W_]){_GAP.join(words)}(?![^\W_])", text, re.IGNORECASE)
        return quoted([found[0]]) if found and quotation[1].islower() else quotation[0]

    return re.sub(r'"([^"]+)"', retyped, reason)


def _related_names(words: Words, lexicon: Lexicon) -> list[Name]:
    """The model's structures that the words name, or failing that, resemble."""
    parts = [words, *((word,) for word in words)]  # Word by word, "hepatic vein" leads to the liver.
    mentions = (mention for part in parts for mention in lexicon.mentions_in(part).values())
    if names := [mention.name for mention in mentions if mention.name.concepts]:
        return names
    by_word = {
        word: name for name in reversed(lexicon.own) for word in name.structure.split() if len(word) > 3
    }
    return [
        by_word[near] for word in words if len(word) > 3 for near in get_close_matches(word, by_word, 1, 0.75)
    ]


def _on_side(name: Name, words: Words) -> Sequence[str]:
    return [concept for concept in name.concepts if side_of(concept) in words] or name.concepts


def _ask(intent: Intent, *concepts: str) -> str:
    return in_standard_words(Query(intent, "", tuple(Target(concept, (concept,)) for concept in concepts)))


def _measure(quantity: Quantity) -> str:
    return in_standard_words(Query(Intent.MEASURE, "", quantity=quantity))
