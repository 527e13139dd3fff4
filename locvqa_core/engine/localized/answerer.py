"""A localized-attention model, ready to be asked."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from locvqa_core.datasets.question_sets import draw_mask
from locvqa_core.engine import scope
from locvqa_core.engine.answer import Answer, Status
from locvqa_core.engine.glimpses import Glimpses
from locvqa_core.engine.learned import SliceMasks, cell_glimpse
from locvqa_core.engine.localized.understanding import Understanding, sentence
from locvqa_core.engine.slices import Progress
from locvqa_core.errors import Declined
from locvqa_core.imaging.region import Region
from locvqa_core.models.folder import Model
from locvqa_core.models.localized.card import KnownQuestion, LocalizedCard
from locvqa_core.models.localized.consent import require_consent
from locvqa_core.questions.query import Query
from locvqa_core.transforms.axial import AxialView

if TYPE_CHECKING:
    from locvqa_core.engine.localized.looking import Look, Looker

AREA_TOLERANCE = 1.2
MIN_FAMILIAR_SLICES = 0.5


class LocalizedAnswerer:
    """A region on several slices is asked about slice by slice; the likeliest "yes" stands for it."""

    def __init__(self, model: Model[LocalizedCard], device_name: Callable[[], str]) -> None:
        require_consent(model.card)
        self.model, self.card, self._device_name = model, model.card, device_name
        self.understanding = Understanding(self.card)
        self.parser = self.understanding.parser

    @cached_property
    def looker(self) -> "Looker":
        from locvqa_core.engine.localized.looking import Looker  # torch takes seconds to import

        return Looker(self.model, self._device_name())

    def understand(self, question: str) -> Query:
        return self.understanding.query(question)

    def suggestions(self) -> list[str]:
        return [sentence(question.text) for question in self.card.questions]

    def warm_up(self) -> None:
        self.looker.encoder(np.zeros((self.card.backbone.pixels,) * 2 + (3,), np.uint8))

    def forget(self) -> None:
        if "looker" in vars(self):
            self.looker.cache.clear()

    def answer(self, region: Region, question: str, query: Query, progress: Progress | None) -> Answer:
        view = AxialView.of(region.scan, (self.card.pictures.plane,))
        known, masks = self.understanding.known(query), SliceMasks.of(view, region)
        self._check_image(masks.view)
        if known.is_about_region and all(masks.mask(index).all() for index in masks.patches):
            known = self.understanding.for_whole_image(known) or known
        if not known.is_yes_no and len(masks.patches) > 1:
            raise Declined("The model answers this about one image at a time. Draw a region on one slice.")
        looks = self._look(masks, known, progress)
        index = max(looks, key=lambda index: looks[index].yes)
        look = looks[index]
        doubt = query.caveat or self._image_doubt(view, query) or self._doubt(masks, known, looks, index)
        maps = (
            cell_glimpse(f"glimpse {g + 1}", masks, {i: each.glimpses[g] for i, each in looks.items()}, index)
            for g in range(len(look.glimpses))
        )
        return Answer(
            question,
            Status.UNSURE if doubt else Status.ANSWERED,
            text=look.answer,
            probability=look.yes if known.is_yes_no else look.confidence,
            reason=doubt,
            understood_as=sentence(known.text),
            detail=_detail(known, looks),
            model=self.card.name,
            glimpses=Glimpses(tuple(maps), region.scan.shape_zyx),
        )

    def _check_image(self, view: AxialView) -> None:
        scan, pictures = view.scan, self.card.pictures
        if pictures.modality and scan.modality not in (None, pictures.modality):
            raise scope.declined(f"This image is {scan.modality}", self.card)
        if self.card.is_colour and not scan.is_colour:
            raise scope.declined("This image is not in colour", self.card)
        if min(view.shape[1:]) < self.card.backbone.cells:
            raise scope.declined(f"This image is too thin to give {pictures.plane} slices", self.card)

    def _image_doubt(self, view: AxialView, query: Query) -> str | None:
        scan, pictures = view.scan, self.card.pictures
        if pictures.from_volumes:
            if scan.is_picture or scan.affine is None:
                return "The model learned from scans, so this image's window and orientation were assumed."
            return None
        # Only training images with measured values, such as radiographs, state a modality.
        if view.shape[0] > 1 or scan.is_picture == bool(pictures.modality):
            return (
                "The model learned from single images of another sort, so window and orientation may differ."
            )
        if query.names_side:
            return "Left and right were assumed to lie as in the training images, which did not state them."
        return None

    def _look(self, masks: SliceMasks, known: KnownQuestion, progress: Progress | None) -> dict[int, "Look"]:
        """Only the slices that are like the training images."""
        view, looks, count = masks.view, {}, len(masks.patches)
        for done, index in enumerate(masks.patches):
            if progress:
                progress(done, count)
            mask = masks.mask(index) if known.is_about_region else _whole_mask(view, known)
            if look := self.looker.look(view, index, mask, known):
                looks[index] = look
            elif len(looks) + count - done - 1 < MIN_FAMILIAR_SLICES * count:
                cause = "This part of the image is unlike the model's training images"
                raise scope.declined(cause, self.card)
        if progress:
            progress(count, count)
        return looks

    def _doubt(
        self, masks: SliceMasks, known: KnownQuestion, looks: dict[int, "Look"], index: int
    ) -> str | None:
        view, look = masks.view, looks[index]
        if look.confidence <= known.decisive:
            return "On validation images, answers this certain were not right often enough."
        # A "yes" rests on one slice, a "no" on all.
        slices = [index] if look.answer == "yes" else list(masks.patches)
        if any(each not in looks for each in slices):
            return "Some of the region's slices are unlike the training images, and were not judged."
        (low, high), areas = known.areas, (masks.mask(each).mean() for each in slices)
        if known.is_about_region and not all(
            low / AREA_TOLERANCE <= a <= high * AREA_TOLERANCE for a in areas
        ):
            return f"The model learned from regions of {low:.1%} to {high:.1%} of the image."
        if look.answer == "yes" and len(looks) > 1:
            return (
                'This "yes" is the likeliest of several slices, and the model was calibrated on single ones.'
            )
        if look.answer == "yes" and known.is_about_region and not self._is_in_image(view, index, known):
            return "Training images always held what was asked about, and this one may not."
        return None

    def _is_in_image(self, view: AxialView, index: int, known: KnownQuestion) -> bool:
        whole = self.understanding.for_whole_image(known)
        look = whole and self.looker.look(view, index, _whole_mask(view, whole), whole)
        return bool(whole and look and look.yes > whole.decisive)


def _whole_mask(view: AxialView, known: KnownQuestion) -> np.ndarray:
    _, rows, columns = view.shape
    return draw_mask(((0, 0), rows, columns), (rows, columns), known.shape)


def _detail(known: KnownQuestion, looks: dict[int, "Look"]) -> str | None:
    answers = [look.answer for look in looks.values()]
    sentences = []
    if len(answers) > 1:
        sentences.append(f'Asked slice by slice: "yes" on {answers.count("yes")} of {len(answers)}.')
    if known.concept and "yes" in answers:
        sentences.append("Finding a structure does not mean that it is normal.")
    return " ".join(sentences) or None
