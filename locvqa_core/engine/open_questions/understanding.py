"""Deciding which question the network is asked, or that it is asked none."""

from dataclasses import replace

from locvqa_core.engine.learned import parsed_or_none
from locvqa_core.errors import Declined
from locvqa_core.models.open_questions.card import OpenCard
from locvqa_core.models.open_questions.wording import (
    CONTENTS,
    asks_for_measurement,
    is_about_region,
    key_words,
    negations,
    presence_question,
    question_key,
)
from locvqa_core.questions.advice import quoted
from locvqa_core.questions.parser import Parser
from locvqa_core.questions.query import Intent, Query, Scope, Target
from locvqa_core.questions.vocabulary import without_side


class Understanding:
    """A query's `understood_as` is the very text that the network gets."""

    def __init__(self, card: OpenCard) -> None:
        self.card, self.parser = card, Parser(card.structures)
        self._words = frozenset(card.words)

    def query(self, question: str) -> Query:
        parsed = parsed_or_none(self.parser, question)
        if parsed and parsed.quantity:
            return parsed
        text = " ".join(question.split())
        if asks_for_measurement(text):
            raise Declined(
                'The model cannot measure. Outline the structure and ask "How large is this region?"'
            )
        standard = parsed and self._in_standard_words(parsed)
        if standard and (standard.scope is Scope.REGION or not self._is_familiar(text)):
            return standard
        return Query(Intent.LEARNED, self._as_typed(text))

    def without_region(self, question: str, query: Query) -> str:
        """What to ask when nothing is drawn: "Is there liver?" is then about the picture."""
        if not is_about_region(query.understood_as):
            return query.understood_as
        if not is_about_region(question) and (self._is_familiar(question) or not query.targets):
            return self._as_typed(" ".join(question.split()))
        if query.targets:
            return _in_picture(query.targets[0])
        raise Declined("This question needs a region. Draw one, or ask about the image.")

    def _as_typed(self, text: str) -> str:
        if unknown := [word for word in key_words(text) if word not in self._words]:
            raise Declined(f"The model does not know {quoted(dict.fromkeys(unknown))}. {self._advice()}")
        if negated := negations(text):
            raise Declined(f"The model cannot be trusted with {quoted(negated[:1])}. Ask without a negation.")
        if not key_words(text):
            raise Declined(f"No question was asked. {self._advice()}")
        return text

    def _in_standard_words(self, parsed: Query) -> Query | None:
        """The grammar knows many ways to ask what is here, and whether one structure is."""
        if parsed.intent is Intent.CONTENTS and parsed.scope is Scope.REGION and self.card.structures:
            return replace(parsed, understood_as=CONTENTS)
        if parsed.intent is not Intent.PRESENCE or parsed.negated or len(parsed.targets) != 1:
            return None
        target = parsed.targets[0]
        if len({without_side(concept) for concept in target.concepts}) > 1:
            return None
        text = presence_question(_name(target)) if parsed.scope is Scope.REGION else _in_picture(target)
        return replace(parsed, understood_as=text)

    def _is_familiar(self, text: str) -> bool:
        return question_key(text) in self.card.familiar

    def _advice(self) -> str:
        return (
            f"You can ask {quoted(self.card.examples[:3], ' or ')}"
            if self.card.examples
            else "Ask another way."
        )


def _name(target: Target) -> str:
    return target.concepts[0] if len(target.concepts) == 1 else without_side(target.concepts[0])


def _in_picture(target: Target) -> str:
    return f"Does the picture contain {_name(target)}?"  # SLAKE's wording
