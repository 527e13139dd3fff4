"""Turning a question's text into a Query."""

import re
from collections.abc import Sequence

from locvqa_core.errors import Declined, InputError
from locvqa_core.imaging.measurements import Quantity
from locvqa_core.questions.query import Intent, Query, Scope, Target
from locvqa_core.questions.vocabulary import side_of, without_side


class Parser:
    def __init__(self, concepts: Sequence[str]) -> None:
        self._concepts = tuple(concepts)
        self.fingerprint = ""

    def suggestions(self) -> list[str]:
        return ["What is in this region?", *(f"Is there {c} in this region?" for c in self._concepts)]

    def parse(self, text: str) -> Query:
        text = " ".join(text.lower().replace("?", " ").split())
        if not text:
            raise InputError("The question is empty. Type one, such as 'What is in this region?'.")
        if text == "what is in this region":
            return Query(Intent.CONTENTS, "What is in this region?")
        for quantity in Quantity:
            if text == f"what is the {quantity.lower()} of this region":
                return Query(Intent.MEASURE, f"What is the {quantity} of this region?", quantity=quantity)
        for intent, scope, form in (
            (Intent.PRESENCE, Scope.REGION, "Is there {} in this region"),
            (Intent.PRESENCE, Scope.SCAN, "Is there {} in this scan"),
            (Intent.SHARE, Scope.REGION, "How much of this region is {}"),
            (Intent.IDENTITY, Scope.REGION, "Is this {}"),
        ):
            if match := re.fullmatch(form.lower().format("(?:the )?(.+)"), text):
                name = match[1]
                if concepts := tuple(c for c in self._concepts if name in (c, without_side(c))):
                    targets = (Target(name, concepts),)
                    sided = side_of(name) is not None
                    return Query(intent, form.format(name) + "?", targets, names_side=sided, scope=scope)
        raise Declined("I did not understand the question. Try 'What is in this region?'.")
