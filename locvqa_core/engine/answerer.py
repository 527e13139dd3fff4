"""What the engine needs of a model, whatever its kind."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Protocol

from locvqa_core.engine.answer import Answer
from locvqa_core.engine.slices import Progress
from locvqa_core.imaging.region import Region
from locvqa_core.models.card import BaseCard
from locvqa_core.models.folder import Model
from locvqa_core.questions.parser import Parser
from locvqa_core.questions.query import Query

# By name, so that a kind of model costs no import until it is used.
ANSWERERS = {
    "glimpse": "locvqa_core.engine.glimpse_answerer:GlimpseAnswerer",
    "localized-attention": "locvqa_core.engine.localized.answerer:LocalizedAnswerer",
    "open-questions": "locvqa_core.engine.open_questions.answerer:OpenAnswerer",
}


class Answerer(Protocol):
    """One model, ready to be asked. Its network loads at the first question that needs it."""

    @property
    def card(self) -> BaseCard: ...

    @property
    def parser(self) -> Parser: ...

    def understand(self, question: str) -> Query:
        """Raises Declined. The engine applies the query's scope, and takes measurements itself."""

    def answer(self, region: Region, question: str, query: Query, progress: Progress | None) -> Answer:
        """Raises Declined."""

    def suggestions(self) -> list[str]: ...

    def warm_up(self) -> None: ...

    def forget(self) -> None: ...


def answerer_for(model: Model, device_name: Callable[[], str]) -> Answerer:
    return resolve_name(ANSWERERS[model.card.kind])(model, device_name)
