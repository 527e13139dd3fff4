"""Cutting text into lower-case words, in one spelling."""

import re
import unicodedata
from functools import lru_cache

Words = tuple[str, ...]

PAUSE = ","  # stands for every mark that ends a phrase or a sentence

# Applied in order to lower-case text.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\s+", " "),
        (r"[\u2018\u2019`]", "'"),
        (r"[\u2010\u2011]", "-"),
        (r"[\"\u201c\u201d]|(?<!\w)'|'(?!\w)", " "),
        # A side joined to a name is surely a side, while "right" and "left" alone have other senses.
        (r"(?<=\w)[_-]right(?![^\W_])|[(\[]right[)\]]", " rt "),
        (r"(?<=\w)[_-]left(?![^\W_])|[(\[]left[)\]]", " lt "),
        (r"\ba_(?=\w)", "art "),  # TG-263's artery, not the article
        (r"\b(what|that|there|it|here|where|which|side|how|everything)'s\b", r"\1 is"),
        (r"\b(cc|ml|hu|oar)'s\b", r"\1s"),
        (r"\blet'?s\b", "let us"),
        (r"'s(?= (this|that|it|in|the|my)\b)", " is"),
        (r"\b(what|that|there)s\b", r"\1 is"),
        (r"\bi'?m\b", "i am"),
        (r"\bi'?ve\b", "i have"),
        (r"\b(i|we|you)'d\b", r"\1 would"),
        (r"\bcannot\b", "can't"),
        (r"\b(i|we|you|it)'ll\b", r"\1 will"),
        (r"\bwanna\b", "want to"),
        (r"\b(we|you)'ve\b", r"\1 have"),
        (r"\bb/l\b", "bilateral"),
        (r"\bw/in\b", "within"),
        (r"\bw/o\b", "without"),
        (r"\bw/(?= )", "with"),
        (r"'re\b", " are"),
        (r"\b(is|are|was|does|do|did|has|have|ca|could|would)n'?t\b", r"\1 n't"),
        (r"'s\b", " 's"),
        (r"\(s\)", ""),
        (r"\bcm\^(?=[23])", "cm"),
        (r"\bmm\^(?=[23])", "mm"),
        (r"\band ?/ ?or\b|/", " or "),
        (r"[&+]", " and "),
        (r"\b([a-z]|lt|rt|vs|inf|avg|std|dev|max|min|vol|approx|incl|diam|bilat|abd)\.", r"\1 "),
        (r"(?<=\w)-(?=\w)|[_()\[\]]", " "),
        (r"[?.;:\u2013\u2014]|(?<=[\w?!])!|(?<=\s)-+(?=\s)", PAUSE),
    )
]
_WORD = re.compile(r"n't|'s|\w+|\S")
_SPELLING = re.compile(r"^oe(?=soph|dema)|(?<=^h)ae(?=m)|(?<=^c)[ao]e(?=cum|cal|liac)|(?<=tum)ou(?=r)")
_SHORT_FORMS = {
    "lft": "lt",
    "rgt": "rt",
    "rght": "rt",
    "bilat": "bilateral",
    "incl": "included",
    "excl": "excluded",
    "sel": "selection",
    "tiss": "tissue",
    "gl": "gland",
    "frac": "fraction",
    "atten": "attenuation",
    "diam": "diameter",
    "dia": "diameter",
    "ax": "axis",
    "pt": "patient",
    "img": "image",
}


@lru_cache(maxsize=2048)  # Each model's lexicon splits the same names, many times.
def split_words(text: str) -> Words:
    """Words and symbols, with one PAUSE for each run of punctuation between them."""
    text = unicodedata.normalize("NFKC", text.replace("\u00b4", "'")).casefold()
    text = "".join(c for c in text if unicodedata.category(c) != "Cf")
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    words: list[str] = []
    for word in _WORD.findall(text):
        if word != PAUSE or (words and words[-1] != PAUSE):
            words.append(_american(_SHORT_FORMS.get(word, word)))
    return tuple(words[:-1] if words[-1:] == [PAUSE] else words)


def without_fillers(words: Words, fillers: frozenset[str]) -> list[Words]:
    """Pauses round a filler may be its own ("is this, um, liver") or the sentence's, so both are tried."""
    text = f" {' '.join('_' if word in fillers else word for word in words)} "  # No word holds a "_".
    forms = (text, re.sub(f"{PAUSE}( _)+ {PAUSE}", "", text))
    tidied = (re.sub(f"({PAUSE} +)+", f"{PAUSE} ", form.replace("_", "")) for form in forms)
    return [tuple(form.strip(f" {PAUSE}").split()) for form in tidied]


def joined(words: Words) -> str:
    return re.sub(f" (?={PAUSE}|n't|'s)", "", " ".join(words)).strip(f" {PAUSE}")


def _american(word: str) -> str:
    return _SPELLING.sub(lambda match: "o" if match[0] == "ou" else "e", word)
