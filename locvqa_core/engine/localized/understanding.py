"""Matching a question to one that the model was trained on."""

from dataclasses import replace

from locvqa_core.engine.learned import parsed_or_none
from locvqa_core.errors import Declined
from locvqa_core.models.localized.card import KnownQuestion, LocalizedCard
from locvqa_core.models.localized.inputs import split_words
from locvqa_core.questions.advice import quoted
from locvqa_core.questions.parser import Parser
from locvqa_core.questions.query import Intent, Query, Scope
from locvqa_core.questions.vocabulary import SIDES

OFFERS = 4


class Understanding:
    """Other wordings of "Is there X here?" go through the grammar. The network sees only its own."""

    def __init__(self, card: LocalizedCard) -> None:
        self.card = card
        self.parser = Parser(list(dict.fromkeys(each.concept for each in card.questions if each.concept)))
        self._by_words = {tuple(split_words(each.text)): each for each in card.questions}
        self._by_concept = {
            (each.concept, each.is_about_region): each for each in card.questions if each.concept
        }

    def query(self, question: str) -> Query:
        """`understood_as` is the trained question, unless the query is a measurement."""
        parsed, words = parsed_or_none(self.parser, question), tuple(split_words(question))
        if known := self._by_words.get(words):
            return _query(known)
        if parsed and parsed.quantity:
            return parsed
        if parsed and (known := self._presence(parsed)):
            return replace(_query(known), scope=parsed.scope, caveat=parsed.caveat)
        for ending in (("for", "this", "image"), ("in", "this", "image")):
            if not parsed and (known := self._by_words.get(words + ending)):
                return _query(known)
        nearest = sorted(self._by_words, key=lambda known: -len(set(known) & set(words)))[:OFFERS]
        offers = quoted([sentence(self._by_words[each].text) for each in nearest], " or ")
        raise Declined(
            f"The model {self.card.name} takes only the questions that it was trained on, such as {offers}"
        )

    def known(self, query: Query) -> KnownQuestion:
        return self._by_words[tuple(split_words(query.understood_as))]

    def for_whole_image(self, known: KnownQuestion) -> KnownQuestion | None:
        return self._by_concept.get((known.concept or "", False))

    def _presence(self, query: Query) -> KnownQuestion | None:
        concepts = [concept for target in query.targets for concept in target.concepts]
        if query.intent is not Intent.PRESENCE or query.negated or len(concepts) != 1:
            return None
        if query.scope is Scope.REGION:
            return self._by_concept.get((concepts[0], True))
        return self._by_concept.get((concepts[0], False)) or self._by_concept[concepts[0], True]


def sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def _query(known: KnownQuestion) -> Query:
    return Query(
        Intent.LEARNED,
        sentence(known.text),
        scope=Scope.REGION if known.is_about_region else Scope.IMAGE,
        names_side=not set(SIDES).isdisjoint(split_words(known.text)),
    )
