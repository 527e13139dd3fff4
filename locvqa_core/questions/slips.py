"""What a mistyped word may have been. A real word is never taken for a slip."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

from locvqa_core.questions.vocabulary import SIDES, read_data, structures
from locvqa_core.questions.words import Words, split_words

_SHORTEST = 4  # Shorter words are too often abbreviations: IVC, IMV, SVC.
_LONGEST = 40
_SHORT_SLIPS = {
    "teh": "the",
    "hte": "the",
    "si": "is",
    "nay": "any",
    "adn": "and",
    "ths": "this",
    "wht": "what",
    "wat": "what",
    "tis": "this",
    "thi": "this",
    "hwo": "how",
    "rio": "roi",
    "ther": "there",
    "livre": "liver",
}


class Slips:
    def __init__(self, known_words: Iterable[str]) -> None:
        self._known = frozenset(known_words)
        self._by_initial: dict[str, list[str]] = {}
        for word in sorted(self._known):
            if len(word) >= _SHORTEST and word.isalpha():
                self._by_initial.setdefault(word[0], []).append(word)

    def corrections(self, word: str) -> list[Words]:
        """Each known word, or pair of them run together, that may have been meant."""
        if word in _SHORT_SLIPS:
            return [(_SHORT_SLIPS[word],)]
        if not (_SHORTEST <= len(word) <= _LONGEST and word.isascii() and word.isalpha()):
            return []
        near, splits = self._near(word), self._splits(word)
        sided = [
            split for split in splits if not SIDES.keys().isdisjoint(split) and len(min(split, key=len)) < 3
        ]
        if sided and word[0] != word[1] and word[-1] != word[-2]:
            near = []  # "KidneyL" has a side, not a stray letter.
        if not (near or splits) or _is_real(word):
            return []
        return [(other,) for other in near] + splits

    def within_name(self, before: str, word: str, after: str) -> list[Words]:
        """Beside the rest of a name, even a short or everyday word is a slip: "vena cva", "portal vain"."""
        if len(word) < _SHORTEST - 1 or not word.isalpha() or word in _medical_words():
            return []
        pairs = _neighbours_in_names()
        return [(other,) for other in self._near(word) if {(before, other), (other, after)} & pairs]

    def _near(self, word: str) -> list[str]:
        """Words one slip away. The first letter must be right: "adrenal" is not "renal" mistyped."""
        initials = dict.fromkeys(word[:2])
        return [
            other
            for initial in initials
            for other in self._by_initial.get(initial, ())
            if _one_slip_apart(word, other) and (other[0] == word[0] or sorted(other) == sorted(word))
        ]

    def _splits(self, word: str) -> list[Words]:
        # "A" and "an" also begin words that mean the opposite: asplenic, anhepatic.
        return [
            (first, last)
            for first, last in ((word[:cut], word[cut:]) for cut in range(1, len(word)))
            if all(part in SIDES or (len(part) > 1 and part in self._known) for part in (first, last))
            and first != "an"
        ]


def _one_slip_apart(typed: str, word: str) -> bool:
    """One letter added, dropped or changed, or two neighbours swapped."""
    if abs(len(typed) - len(word)) > 1:
        return False
    at = next(
        (i for i, (a, b) in enumerate(zip(typed, word, strict=False)) if a != b), min(len(typed), len(word))
    )
    a, b = typed[at:], word[at:]
    return a[1:] == b[1:] or a[1:] == b or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def _is_real(word: str) -> bool:
    return word in _medical_words() or word in _english_words()


@cache
def _neighbours_in_names() -> frozenset[tuple[str, str]]:
    names = (split_words(name) for entry in structures() for name in (entry.name, *entry.same))
    return frozenset(pair for name in names for pair in pairwise(name) if min(map(len, pair)) >= _SHORTEST)


@cache
def _medical_words() -> frozenset[str]:
    return frozenset(re.sub("#.*", "", read_data("medical_words.txt")).split())


@cache
def _english_words() -> frozenset[str]:
    from spellchecker import SpellChecker  # Its word list is slow to load, and most questions need none.

    return frozenset(SpellChecker(language="en").word_frequency.keys())
