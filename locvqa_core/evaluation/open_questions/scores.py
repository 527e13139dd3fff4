"""The official accuracy and BLEU of VQA-Med 2020, with nothing to download."""

import math
import re
import string
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import snowballstemmer

_MARKS = ';/[]"{}()=+\\_-><@`,?!'
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten"
_NUMBERS = {"none": "0"} | {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
_ARTICLES = ("a", "an", "the")
# NLTK's English list. Its forms with an apostrophe are left out, since punctuation is deleted first.
_STOP_TEXT = """
    i me my myself we our ours ourselves you your yours yourself yourselves he him his himself she her hers
    herself it its itself they them their theirs themselves what which who whom this that these those am is
    are was were be been being have has had having do does did doing a an the and but if or because as until
    while of at by for with about against between into through during before after above below to from up
    down in out on off over under again further then once here there when where why how all any both each few
    more most other some such no nor not only own same so than too very s t can will just don should now d ll
    m o re ve y ain aren couldn didn doesn hadn hasn haven isn ma mightn mustn needn shan shouldn wasn weren
    won wouldn
"""
_STOP_WORDS = frozenset(_STOP_TEXT.split())
_STEMMER = snowballstemmer.stemmer("english")
ORDERS = 4


def accuracy(prediction: str, accepted: Sequence[str]) -> float:
    return float(normalised(prediction) in map(normalised, accepted))


def bleu(prediction: str, accepted: Sequence[str]) -> float:
    return max(_sentence_bleu(_stems(prediction), _stems(reference)) for reference in accepted)


@lru_cache(2**14)
def normalised(answer: str) -> str:
    """A mark becomes a space, unless it stands beside one somewhere or the text has a number like 1,000."""
    text = " ".join(answer.lower().split())
    has_thousands = re.search(r"\d,\d", text)
    gaps = {ord(m): "" if has_thousands or f" {m}" in text or f"{m} " in text else " " for m in _MARKS}
    words = re.sub(r"\.(?!\d)", "", text.translate(gaps)).split()
    return " ".join(_NUMBERS.get(word, word) for word in words if word not in _ARTICLES)


@lru_cache(2**14)
def _stems(answer: str) -> tuple[str, ...]:
    words = answer.lower().translate(str.maketrans("", "", string.punctuation)).split()
    return tuple(_STEMMER.stemWord(word) for word in words if word not in _STOP_WORDS)


def _sentence_bleu(words: Sequence[str], reference: Sequence[str]) -> float:
    """As NLTK 3.2.2: orders from the first without a match are left out, and the others keep weight 1/4."""
    if not words and not reference:
        return 1.0
    precisions = []
    for order in range(1, ORDERS + 1):
        found = _grams(words, order)
        if not (matches := (found & _grams(reference, order)).total()):
            break
        precisions.append(matches / found.total())
    if not precisions:
        return 0.0
    return math.exp(min(0.0, 1 - len(reference) / len(words))) * math.prod(precisions) ** (1 / ORDERS)


def _grams(words: Sequence[str], order: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(words[at : at + order]) for at in range(len(words) - order + 1))
