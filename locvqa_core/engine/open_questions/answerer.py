"""A model of open questions, ready to be asked."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from locvqa_core.engine import scope
from locvqa_core.engine.answer import Answer, Status
from locvqa_core.engine.glimpses import Glimpses
from locvqa_core.engine.learned import SliceCache, SliceMasks, cell_glimpse
from locvqa_core.engine.open_questions.regions import PresenceCheck
from locvqa_core.engine.open_questions.understanding import Understanding
from locvqa_core.engine.open_questions.verdicts import Verdict, judge
from locvqa_core.engine.slices import Progress
from locvqa_core.errors import Declined
from locvqa_core.imaging.region import Region
from locvqa_core.models.folder import Model
from locvqa_core.models.open_questions.card import OpenCard
from locvqa_core.models.open_questions.focus import Focus
from locvqa_core.models.open_questions.wording import YES_NO, is_about_region, names_image, question_key
from locvqa_core.questions.query import Query
from locvqa_core.transforms.appearance import may_be_hounsfield
from locvqa_core.transforms.axial import PLANES, AxialView
from locvqa_core.transforms.whole_image import as_picture, resized

if TYPE_CHECKING:
    from locvqa_core.models.open_questions.network import Look, OpenNetwork

MOST_SLICES = 5
CACHED_SLICES = 256  # about 90 MB
SOFT_TISSUE_HU = (-160.0, 240.0)
OF_THE_WHOLE_IMAGE = ("modality", "plane")


@dataclass(frozen=True, eq=False)
class _Reading:
    text: str
    verdict: Verdict
    glimpses: np.ndarray


class OpenAnswerer:
    """The network reads single slices. An answer about several is from a few of them, and never sure."""

    def __init__(self, model: Model[OpenCard], device_name: Callable[[], str]) -> None:
        self.model, self.card, self._device_name = model, model.card, device_name
        self.understanding = Understanding(self.card)
        self.parser = self.understanding.parser
        self._presence = PresenceCheck(self.card.structures)
        self._looks: SliceCache[tuple[np.ndarray, Look]] = SliceCache(CACHED_SLICES)

    @cached_property
    def network(self) -> "OpenNetwork":
        from locvqa_core.models.open_questions.network import OpenNetwork  # torch takes seconds to import

        return OpenNetwork.load(self.card, self.model.weights, self._device_name())

    def understand(self, question: str) -> Query:
        return self.understanding.query(question)

    def suggestions(self) -> list[str]:
        return list(self.card.examples)

    def warm_up(self) -> None:
        self.network.encoder(np.zeros((self.card.design.pixels,) * 2 + (3,), np.uint8))

    def forget(self) -> None:
        self._looks.clear()

    def answer(self, region: Region, question: str, query: Query, progress: Progress | None) -> Answer:
        masks = SliceMasks.of(AxialView.of(region.scan, PLANES), region)
        is_drawn = not all(masks.mask(index).all() for index in _sample(masks))
        asked = query.understood_as if is_drawn else self.understanding.without_region(question, query)
        readings = self._read_slices(masks, asked, progress)
        votes = Counter(reading.text for reading in readings.values())
        if set(YES_NO) <= votes.keys():
            raise Declined(
                "The model reads single slices, and its answer differs between these. Draw on one slice."
            )
        text = max(votes, key=lambda text: _support(readings, text))
        agreeing = {index: reading for index, reading in readings.items() if reading.text == text}
        peak = max(agreeing, key=lambda index: agreeing[index].verdict.confidence)
        verdict, confidence = agreeing[peak].verdict, _support(readings, text)
        ignores_region = is_drawn and not is_about_region(asked)
        doubts = [
            query.caveat or verdict.doubt,
            _slices_doubt(len(masks.patches), len(readings), len(agreeing)),
            _region_doubt(asked, verdict) if ignores_region else None,
            _scan_doubt(masks.view),
        ]
        maps = (
            cell_glimpse(
                f"glimpse {g + 1}", masks, {i: each.glimpses[g] for i, each in readings.items()}, peak
            )
            for g in range(len(agreeing[peak].glimpses))
        )
        return Answer(
            question,
            Status.UNSURE if any(doubts) else Status.ANSWERED,
            text=text,
            probability=1 - max(confidence, 0.5) if text == "no" else max(confidence, 0.5 * (text == "yes")),
            reason=" ".join(filter(None, doubts)) or None,
            understood_as=asked,
            detail=_detail(text, verdict, ignores_region),
            model=self.card.name,
            glimpses=Glimpses(tuple(maps), region.scan.shape_zyx),
        )

    def _read_slices(
        self, masks: SliceMasks, question: str, progress: Progress | None
    ) -> dict[int, _Reading]:
        readings, indices = {}, _sample(masks)
        for done, index in enumerate(indices):
            if progress:
                progress(done, len(indices))
            picture, look = self._look(masks.view, index)
            if look.distance <= self.card.max_distance:
                readings[index] = self._read(picture, look, masks.mask(index), question)
        if progress:
            progress(len(indices), len(indices))
        if 2 * len(readings) < len(indices):
            raise scope.declined("This image is unlike the model's training images", self.card)
        return readings

    def _read(self, picture: np.ndarray, look: "Look", mask: np.ndarray, question: str) -> _Reading:
        from locvqa_core.models.open_questions.batch import Asked

        focus = Focus.of(picture, mask, self.card.design.side) if is_about_region(question) else None
        [said] = self.network.predict([Asked(look.sight, question, focus)])
        fit = look.fits.get(question_key(question))
        verdict = judge(self.card, question, said.text, said.score, fit, look.distance)
        if focus and not verdict.doubt:
            doubt = self._presence.doubt(question, said.text, said.structures, focus.coverage)
            verdict = replace(verdict, doubt=doubt)
        return _Reading(said.text, verdict, said.glimpses)

    def _look(self, view: AxialView, index: int) -> tuple[np.ndarray, "Look"]:
        def look() -> tuple[np.ndarray, "Look"]:
            scan, values = view.scan, view.slice(index)
            is_ct = (
                scan.unit == "HU"
                or scan.modality == "CT"
                or (not scan.modality and may_be_hounsfield(values))
            )
            picture = resized(
                as_picture(scan, values, SOFT_TISSUE_HU if is_ct else None), self.card.design.pixels
            )
            return picture, self.network.look(self.network.encoder(picture))

        return self._looks.get(view.scan, index, look)


def _sample(masks: SliceMasks) -> list[int]:
    """The middles of equal runs of the region's slices."""
    indices = sorted(masks.patches)
    count = min(len(indices), MOST_SLICES)
    return [indices[(2 * part + 1) * len(indices) // (2 * count)] for part in range(count)]


def _support(readings: dict[int, _Reading], text: str) -> float:
    return sum(each.verdict.confidence for each in readings.values() if each.text == text) / len(readings)


def _slices_doubt(slices: int, read: int, agreeing: int) -> str | None:
    if slices == 1:
        return None
    return (
        f"The model reads single slices, never a volume: it read {read} of these {slices}, and {agreeing} "
        "gave this answer."
    )


def _region_doubt(question: str, verdict: Verdict) -> str | None:
    if verdict.topic in OF_THE_WHOLE_IMAGE or names_image(question):
        return None
    return "The model learned this question of whole images, so it could not keep to the region."


def _scan_doubt(view: AxialView) -> str | None:
    if view.scan.is_picture:
        return None
    return "The model was trained and checked on exported pictures, so a window was assumed for this scan."


def _detail(text: str, verdict: Verdict, ignores_region: bool) -> str | None:
    sentences = ["This is about the whole slice, not the region."] if ignores_region else []
    if text != "no" and verdict.topic in ("organ", "contents of a region", "presence in a region"):
        sentences.append("Naming a structure does not mean that it is normal.")
    return " ".join(sentences) or None
