"""The one way in: every front end calls Engine.ask."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import numpy as np

from locvqa_core.engine.ahead import Background, Foresighted
from locvqa_core.engine.answer import Answer, Status
from locvqa_core.engine.answerer import answerer_for
from locvqa_core.engine.slices import Progress
from locvqa_core.errors import Declined, InputError
from locvqa_core.files import digest
from locvqa_core.imaging.measurements import Quantity, measure
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.models.device import DEVICE_NAMES, Device, choose_device
from locvqa_core.models.folder import Model, automatic_names, open_model
from locvqa_core.questions.query import Query, Scope


def load(model: str | Path | None = None, device: str = "auto") -> "Engine":
    """An engine for a bundled model's name or a model folder; None picks a bundled model for each scan."""
    return Engine([open_model(name) for name in (automatic_names() if model is None else [model])], device)


class Engine:
    """Networks load at the first question that needs one. Use an engine from one thread at a time."""

    def __init__(self, models: Sequence[Model], device: str = "auto") -> None:
        if not re.fullmatch(DEVICE_NAMES, device):
            raise InputError(f"'{device}' is not a device. Choose 'auto', 'cpu' or 'cuda'.")
        if not models:
            raise InputError("No model was found. Install LocVQA again, or name a model folder.")
        self._wanted_device = device
        self._answerers = [answerer_for(model, lambda: self.device.name) for model in models]
        self._ahead: Background | None = None

    def ask(
        self, scan: Scan, region: Region | None, question: str, progress: Progress | None = None
    ) -> Answer:
        """Answer a question about a region, or about the whole scan if it is None.

        `progress(done, total)` is called while slices are encoded. If it raises, the question is dropped.
        """
        self.rest()
        region = _on(scan, region)
        refusals = []
        for answerer in sorted(self._answerers, key=lambda each: not each.card.suits(scan)):
            query = None
            try:
                query = answerer.understand(question)
                asked = _in_scope(region, query.scope)
                if query.quantity:
                    return _measured(asked, question, query, query.quantity)
                return answerer.answer(asked, question, query, progress)
            except Declined as declined:
                refusal = Answer(
                    question,
                    Status.DECLINED,
                    reason=str(declined),
                    understood_as=query.understood_as if query else None,
                    model=None if query and query.quantity else answerer.card.name,
                )
                # A model for such images, and then one that understood, has the more useful reason.
                refusals.append(((answerer.card.suits(scan), query is not None), refusal))
        return max(refusals, key=lambda ranked: ranked[0])[1]

    def suggestions(self, scan: Scan | None = None) -> list[str]:
        """Example questions; given a scan, those of the models that may suit it."""
        suited = [each for each in self._answerers if scan is None or each.card.suits(scan)]
        return list(dict.fromkeys(text for each in suited or self._answerers for text in each.suggestions()))

    def warm_up(self) -> None:
        """Load the first model's network and run it, so that the first question does not wait for it.

        The others wait for an image that suits them, as they may need a download.
        """
        self._answerers[0].warm_up()

    def look_ahead(self, region: Region) -> Background:
        """Encode the slices around a region just asked about, on another thread, until the next question."""
        self.rest()
        steps = (each.steps_ahead(region) for each in self._answerers if isinstance(each, Foresighted))
        self._ahead = Background(chain.from_iterable(steps))
        return self._ahead

    def rest(self) -> None:
        """Stop looking ahead. It returns at once."""
        if self._ahead:
            self._ahead.stop()

    def forget(self) -> None:
        """Drop all that was computed from scans."""
        self.rest()
        for answerer in self._answerers:
            answerer.forget()

    @property
    def model_names(self) -> tuple[str, ...]:
        return tuple(answerer.card.name for answerer in self._answerers)

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the models, the user's synonyms or LocVQA do."""
        models = [(each.card.model_dump_json(), each.parser.fingerprint) for each in self._answerers]
        return digest(version("locvqa"), models)

    @cached_property
    def device(self) -> Device:
        return choose_device(self._wanted_device)


def _on(scan: Scan, region: Region | None) -> Region:
    if region is None:
        return Region.whole(scan)
    if region.scan is scan:
        return region
    if not region.scan.has_grid_of(scan):
        raise InputError(f"The region '{region.name}' was made on another scan's grid. Make it on this scan.")
    return replace(region, scan=scan)


def _in_scope(region: Region, scope: Scope) -> Region:
    if scope is Scope.REGION:
        return region
    flat_axes = [axis for axis, size in enumerate(region.crop.shape) if size == 1]
    if scope is Scope.SCAN or (scope is Scope.IMAGE and not flat_axes):
        return Region.whole(region.scan)
    if not flat_axes:
        raise Declined("The question is about one slice, but this spans several. Draw a region on one slice.")
    start, stop = np.zeros(3, int), np.array(region.scan.shape_zyx) - 1
    start[flat_axes[0]] = stop[flat_axes[0]] = region.offset_zyx[flat_axes[0]]
    return Region.from_box(region.scan, start[::-1].tolist(), stop[::-1].tolist(), "slice")


def _measured(region: Region, question: str, query: Query, quantity: Quantity) -> Answer:
    if query.any_size and region.crop.shape[0] == 1:
        quantity = Quantity.AREA
    measurement = measure(region, quantity)
    return Answer(
        question,
        Status.ANSWERED,
        text=measurement.text,
        understood_as=query.understood_as,
        value=measurement.value,
        unit=measurement.unit,
        detail=measurement.detail,
    )
