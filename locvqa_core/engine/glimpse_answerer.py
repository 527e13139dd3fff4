"""The default kind of model, ready to be asked."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache

import numpy as np

from locvqa_core.engine import scope
from locvqa_core.engine.answer import Answer, Status
from locvqa_core.engine.patches import Patch
from locvqa_core.engine.placing import glimpses_of
from locvqa_core.engine.pooling import Evidence
from locvqa_core.engine.slices import Progress, SliceEncoder
from locvqa_core.engine.verdicts import judge
from locvqa_core.imaging.region import Region
from locvqa_core.models.backends import open_network
from locvqa_core.models.card import Card
from locvqa_core.models.folder import Model
from locvqa_core.models.looking import Network
from locvqa_core.questions.parser import Parser
from locvqa_core.questions.query import Query
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.preprocessing import Canvas

# Over many foreign slices a few pass the domain check by chance; they must not carry an answer.
MIN_FAMILIAR_SLICES = 0.1
AHEAD_SLICES = 16  # to each side of a region


class GlimpseAnswerer:
    def __init__(self, model: Model[Card], device_name: Callable[[], str]) -> None:
        self.model, self.card = model, model.card
        self.parser = Parser(self.card.concepts)
        self._parse = lru_cache(maxsize=1024)(self.parser.parse)  # one question is put to many regions
        self.encoder = SliceEncoder(self.card, lambda: self.network)
        self._device_name = device_name

    @cached_property
    def network(self) -> Network:
        return open_network(self.model, self._device_name())

    def understand(self, question: str) -> Query:
        return self._parse(question)

    def suggestions(self) -> list[str]:
        suggested = self.parser.suggestions()
        return [text for text in suggested if scope.can_be_asked(self.understand(text), self.card)]

    def warm_up(self) -> None:
        """A lone tile and a batch may run in different ways; pictures come one at a time."""
        for count in (1,) if self.card.domain.is_pictures else (1, self.network.batch_slices):
            self.network.look(np.zeros((count, *self.card.preprocessing.tile_shape), np.float32))

    def steps_ahead(self, region: Region) -> Iterator[None]:
        """The slices to either side, nearest first, as if the region went on through them."""
        view = AxialView.of(region.scan, self.card.preprocessing.planes)
        crop, (first, row, column) = view.place(region)
        masks = {
            index: Patch(row, column, mask)
            for step in range(1, AHEAD_SLICES + 1)
            for index, mask in [(first + len(crop) - 1 + step, crop[-1]), (first - step, crop[0])]
            if 0 <= index < view.shape[0]
        }
        if masks and self.card.suits(region.scan):
            yield from self.encoder.encoding_ahead(Canvas.of(view, self.card.preprocessing), masks)

    def forget(self) -> None:
        self.encoder.forget()
        self._unchecked_encoder.forget()

    def probability(self, region: Region, concept: str) -> float:
        """That the concept is present, with no check of scope or domain: for tables that decline nothing."""
        view = AxialView.of(region.scan, self.card.preprocessing.planes)
        peak = Evidence(self._unchecked_encoder, view, region, None).pool(concept).peak
        return self.card.calibration_of(concept).presence[concept](peak)

    @cached_property
    def _unchecked_encoder(self) -> SliceEncoder:
        return SliceEncoder(scope.without_limits(self.card), lambda: self.network)

    def answer(self, region: Region, question: str, query: Query, progress: Progress | None) -> Answer:
        view = AxialView.of(region.scan, self.card.preprocessing.planes)
        scope.check_image(view, self.card)
        scope.check_question(region, query, self.card)
        evidence = Evidence(self.encoder, view, region, progress)
        if len(evidence.slices) < MIN_FAMILIAR_SLICES * len(evidence.encoded):
            raise scope.declined("This part of the image is unlike the model's training images", self.card)
        verdict = judge(evidence, query)
        doubt = scope.image_doubt(view, self.card) or scope.question_doubt(view, region, query, self.card)
        doubt = doubt or verdict.doubt
        return Answer(
            question,
            Status.UNSURE if doubt else Status.ANSWERED,
            text=verdict.text,
            probability=verdict.probability,
            reason=doubt,
            understood_as=query.understood_as,
            value=verdict.percent,
            unit=None if verdict.percent is None else "%",
            detail=" ".join(filter(None, [verdict.detail, self.network.notice])) or None,
            model=self.card.name,
            shares=verdict.shares,
            glimpses=glimpses_of(evidence, verdict.concepts),
        )
