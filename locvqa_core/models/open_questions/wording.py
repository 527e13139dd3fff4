"""The words of questions and answers, as training and answering both see them."""

import re
from functools import lru_cache

from locvqa_core.files import digest
from locvqa_core.questions.words import PAUSE, Words, split_words

CONTENTS = "What is in this region?"
NOTHING = "no structure that the model knows"
YES_NO = ("yes", "no")

_SAME = {
    **dict.fromkeys(["picture", "photo", "pic"], "image"),
    "mr": "mri",
    "rt": "right",
    "lt": "left",
    "which": "what",
    "are": "is",
    "do": "does",
}
_EMPTY = frozenset({"a", "an", "the", "this", "please", PAUSE})
_NEGATIONS = frozenset({"no", "not", "n't", "never", "without", "none", "neither", "nor", "except", "absent"})
_SIDES = frozenset({"left", "right", "leftmost", "rightmost", "side"})
_DISEASE = re.compile(
    r"normal|health|diseas|diagnos|patholog|wrong|alarm|lesion|finding|tumor|cancer|edema|nodul|fractur|"
    r"effusion|pneumo|infarct|hemorrh|bleed|megal|atelecta|infiltrat|consolidat|inflam|infect|obstruct|"
    r"aneurysm|calcifi|metasta|malignan|enlarged|treat|symptom|prevent|\b(mass|cyst)(es|s|ic)?\b|(itis|oma|osis)\b"
)
_MEASUREMENT = re.compile(
    r"\bhow (big|large|long|wide|thick|small|dense)\b|\bwhat is (\w+ )?(size|volume|area|length|width) of\b|"
    r"\b(diameter|measure\w*|[cm]m|ml|hu|hounsfield|centimeters?|millimeters?)\b"
)
_IMAGES = frozenset({"image", "picture", "photo", "pic", "slice", "scan", "film"})


@lru_cache(2**14)
def key_words(question: str) -> Words:
    """Without the words that change nothing. Every other word counts, and so does their order."""
    words = (_SAME.get(word, word) for word in split_words(question) if word not in _EMPTY)
    text = re.sub(r" (in|of|on|about) image$", "", " ".join(words))
    return tuple(text.split())


def question_key(question: str) -> str:
    return digest(key_words(question))[:12]


def answer_words(answer: str) -> Words:
    """What the paper's decoder writes, one at a time."""
    return tuple(filter(None, (word.strip(',;:.?!()[]"-') for word in answer.split())))


def presence_question(structure: str) -> str:
    return f"Is there {structure} in this region?"


def is_about_region(question: str) -> bool:
    return key_words(question)[-2:] == ("in", "region")


def negations(question: str) -> list[str]:
    return [word for word in key_words(question) if word in _NEGATIONS]


def names_side(text: str) -> bool:
    return not _SIDES.isdisjoint(key_words(text))


def names_disease(text: str) -> bool:
    return bool(_DISEASE.search(" ".join(split_words(text))))


def asks_for_measurement(question: str) -> bool:
    return bool(_MEASUREMENT.search(" ".join(key_words(question))))


def names_image(question: str) -> bool:
    return not _IMAGES.isdisjoint(split_words(question))
