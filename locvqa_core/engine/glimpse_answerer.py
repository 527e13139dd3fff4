"""The default kind of model, ready to be asked."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from locvqa_core.engine import scope
from locvqa_core.engine.answer import Answer, Status
from locvqa_core.engine.placing import glimpses_of
from locvqa_core.engine.pooling import Evidence
from locvqa_core.engine.slices import Network, Progress, SliceEncoder
from locvqa_core.engine.verdicts import judge
from locvqa_core.imaging.region import Region
from locvqa_core.models.card import Card
from locvqa_core.models.folder import Model
from locvqa_core.questions.parser import Parser
from locvqa_core.questions.query import Query
from locvqa_core.transforms.axial import AxialView

# Over many foreign slices a few pass the domain check by chance; they must not carry an answer.
MIN_FAMILIAR_SLICES = 0.1


class GlimpseAnswerer:
    def __init__(self, model: Model[Card], device_name: Callable[[], str]) -> None:
        self.model, self.card = model, model.card
        self.parser = Parser(self.card.concepts)
        self.encoder = SliceEncoder(self.card, lambda: self.network)
        self._device_name = device_name

    @cached_property
    def network(self) -> Network:
        from locvqa_core.models.network import GlimpseNetwork  # torch takes seconds to import

        return GlimpseNetwork(self.card, self.model.weights, self._device_name())

    def understand(self, question: str) -> Query:
        return self.parser.parse(question)

    def suggestions(self) -> list[str]:
        return self.parser.suggestions()

    def warm_up(self) -> None:
        size = self.card.preprocessing.tile_pixels
        self.network.look(np.zeros((1, size, size), np.float32))

    def forget(self) -> None:
        self.encoder.forget()

    def answer(self, region: Region, question: str, query: Query, progress: Progress | None) -> Answer:
        view = AxialView.of(region.scan)
        scope.check_image(view, self.card)
        scope.check_sides(view, query)
        evidence = Evidence(self.encoder, view, region, progress)
        if len(evidence.slices) < MIN_FAMILIAR_SLICES * len(evidence.encoded):
            raise scope.declined("This part of the image is unlike the model's training images", self.card)
        verdict = judge(evidence, query)
        doubt = scope.image_doubt(view) or verdict.doubt
        return Answer(
            question,
            Status.UNSURE if doubt else Status.ANSWERED,
            text=verdict.text,
            probability=verdict.probability,
            reason=doubt,
            understood_as=query.understood_as,
            value=verdict.percent,
            unit=None if verdict.percent is None else "%",
            detail=verdict.detail,
            model=self.card.name,
            shares=verdict.shares,
            glimpses=glimpses_of(evidence, verdict.concepts),
        )
