"""Finding every way in which grammar.txt accounts for all the words of a question.

All readings are kept, rather than the first as with a regular expression, so that a question
with two meanings can be declined. Rules cannot refer to themselves and each is tried once per
position, so the work grows with the number of words and no faster.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from locvqa_core.errors import Declined
from locvqa_core.questions.lexicon import Mention
from locvqa_core.questions.vocabulary import read_data
from locvqa_core.questions.words import Words

Reading = tuple[str | Mention, ...]  # the marks and the names met, in order
_Matches = set[tuple[int, Reading]]  # each with the position after it

MAX_LIST_ENTRIES = 16
_NAME = "NAME"


@dataclass
class Search:
    """`furthest` is the position of the first word that no rule got past."""

    words: Words
    mentions: Mapping[int, Mention]
    furthest: int = 0
    seen: dict[tuple[int, int], _Matches] = field(default_factory=dict)

    def readings(self) -> list[Reading]:
        matches = _rules()["text"].match(self, 0)
        return [reading for end, reading in matches if end == len(self.words)]


class _Node(ABC):
    first: frozenset[str] = frozenset()  # the words that it can begin with
    optional = False  # it can match no words at all

    @abstractmethod
    def match(self, search: Search, start: int) -> _Matches: ...


class _Mark(_Node):
    optional = True

    def __init__(self, mark: str) -> None:
        self.mark = mark

    def match(self, search: Search, start: int) -> _Matches:
        return {(start, (self.mark,))}


class _Word(_Node):
    def __init__(self, word: str) -> None:
        self.word, self.first = word, frozenset([word])

    def match(self, search: Search, start: int) -> _Matches:
        reading: Reading = ()
        if self.word == _NAME and (mention := search.mentions.get(start)):
            end, reading = start + len(mention.words), (mention,)
        elif start < len(search.words) and search.words[start] == self.word:
            end = start + 1
        else:
            return set()
        search.furthest = max(search.furthest, end)
        return {(end, reading)}


class _Sequence(_Node):
    def __init__(self, parts: list[_Node]) -> None:
        self.parts, self.optional = parts, True
        for part in parts:
            if self.optional:
                self.first, self.optional = self.first | part.first, part.optional

    def match(self, search: Search, start: int) -> _Matches:
        matches: _Matches = {(start, ())}
        for part in self.parts:
            matches = {(end, so_far + more) for at, so_far in matches for end, more in part.match(search, at)}
            if not matches:
                break
        return matches


class _Choice(_Node):
    def __init__(self, options: list[_Node]) -> None:
        self.always = [option for option in options if option.optional]
        self.by_word: dict[str, list[_Node]] = {}
        for option in options:
            self.first |= option.first
            for word in () if option.optional else option.first:
                self.by_word.setdefault(word, []).append(option)
        self.optional = bool(self.always)

    def match(self, search: Search, start: int) -> _Matches:
        matches = search.seen.get((id(self), start))
        if matches is None:
            options = self.always
            if start < len(search.words):
                options = options + self.by_word.get(search.words[start], [])
            if start in search.mentions:
                options = options + self.by_word.get(_NAME, [])
            matches = search.seen[id(self), start] = set()
            for option in options:
                matches |= option.match(search, start)
        return matches


class _Repeat(_Node):
    """A list, within limits: each item with two readings doubles those of the whole."""

    MOST_READINGS = 32
    optional = True

    def __init__(self, part: _Node) -> None:
        self.part, self.first = part, part.first

    def match(self, search: Search, start: int) -> _Matches:
        latest: _Matches = {(start, ())}
        matches = set(latest)
        for _ in range(MAX_LIST_ENTRIES - 1):
            latest = {(end, old + new) for at, old in latest for end, new in self.part.match(search, at)}
            if len(latest) > self.MOST_READINGS:
                raise Declined("The list can be read in too many ways.")
            if not latest:
                break
            matches |= latest
        return matches


@cache
def grammar_words() -> frozenset[str]:
    return frozenset(
        token for _, tokens in _definitions() for token in tokens if re.fullmatch(r"[a-z0-9'%,]+", token)
    )


@cache
def fillers() -> frozenset[str]:
    """Words that add nothing wherever they stand."""
    return _rules()["filler"].first


def _inflected(match: re.Match[str]) -> str:
    """A verb's regular forms. Spelling does not tell whether its last letter doubles, so both are taken."""
    verb = match[1]
    stems = [verb.removesuffix("e")]
    if re.search("[^aeiou][aeiou][lpt]$", verb):
        stems.append(verb + verb[-1])
    forms = [verb, verb + ("es" if verb.endswith(("s", "ch", "sh", "o")) else "s")]
    return f"({' | '.join(forms + [stem + ending for stem in stems for ending in ('ed', 'ing')])})"


@cache
def _definitions() -> list[tuple[str, list[str]]]:
    text = re.sub("#.*", "", read_data("grammar.txt"))
    text = re.sub(r"(\w+)~", _inflected, text)
    pieces = re.split(r"^(\w+) +=", text, flags=re.MULTILINE)
    return [
        (name, re.findall(r"[][()|*]|[^][()|*\s]+", body))
        for name, body in zip(pieces[1::2], pieces[2::2], strict=True)
    ]


@cache
def _rules() -> dict[str, _Node]:
    rules: dict[str, _Node] = {}
    for name, tokens in _definitions():
        rules[name] = _read_choice([")", *reversed(tokens)], ")", rules)
    return rules


def _read_choice(stack: list[str], closer: str, rules: Mapping[str, _Node]) -> _Node:
    options: list[list[_Node]] = [[], []] if closer == "]" else [[]]
    while (token := stack.pop()) != closer:
        if token == "|":
            options.append([])
        elif token == "*":
            options[-1].append(_Repeat(options[-1].pop()))
        elif token in "([":
            options[-1].append(_read_choice(stack, ")" if token == "(" else "]", rules))
        elif token[0] == "<":
            options[-1].append(rules[token[1:-1]])
        else:
            options[-1].append(_Mark(token[1:-1]) if token[0] == "{" else _Word(token))
    return _Choice([parts[0] if len(parts) == 1 else _Sequence(parts) for parts in options])
