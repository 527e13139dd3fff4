"""What can be told from an image's header and geometry, and from the question, before any network looks."""

import math

import numpy as np

from locvqa_core.engine.patches import pixel_count
from locvqa_core.errors import Declined
from locvqa_core.imaging.region import Region
from locvqa_core.models.card import BaseCard, Card, Domain
from locvqa_core.questions.query import Intent, Query
from locvqa_core.transforms.appearance import appearance_of
from locvqa_core.transforms.axial import PLANES, AxialView

MAX_EXTENT_MM = 2000
MAX_CANVAS_PIXELS = 4096**2
ANY_IMAGE_ENLARGEMENT = 4  # in area; up to it, a canvas may be of any size
WHOLE_SCAN_SHARE = 0.9
_OPEN = Domain(modality=None, min_extent_mm=0, max_pixel_mm=1e9, max_tilt_degrees=90, has_fat=False)


def check_image(view: AxialView, card: Card) -> None:
    scan, domain = view.scan, card.domain
    if not domain.has_modality_of(scan):
        raise declined(f"This image is {scan.modality}", card)
    if not card.suits(scan) or (scan.inverted and card.preprocessing.window_hu):
        cause = "is not in colour" if card.preprocessing.colour else "is in colour or inverted"
        raise declined(f"This image {cause}", card)
    if fault := geometry_fault(view, domain):
        raise declined(fault, card)
    if _is_too_enlarged(view, card):
        raise declined("At the model's scale this image would be too large to look at", card)
    if scan.is_picture or domain.is_pictures or domain.has_fat or scan.modality:
        return
    if card.preprocessing.window_hu is None and appearance_of(view).hounsfield_share > 0.5:
        raise declined("This image's values are those of CT", card)
    if card.preprocessing.window_hu and not appearance_of(view).hounsfield_share:
        raise declined("This image's values are not those of CT", card)


def _is_too_enlarged(view: AxialView, card: Card) -> bool:
    if view.pixel_mm is None or card.preprocessing.mm_per_pixel is None:
        return False
    enlargement = math.prod(view.pixel_mm.tolist()) / card.preprocessing.mm_per_pixel**2
    return enlargement > max(ANY_IMAGE_ENLARGEMENT, MAX_CANVAS_PIXELS / math.prod(view.shape[1:]))


def geometry_fault(view: AxialView, domain: Domain) -> str | None:
    plane, others = view.plane, " or ".join(each for each in PLANES if each != view.plane)
    if view.tilt_degrees > domain.max_tilt_degrees:
        return (
            f"The slices are {view.tilt_degrees:.0f} degrees from {plane}; "
            f"the limit is {domain.max_tilt_degrees:.0f}"
        )
    if view.pixel_mm is None:
        return None
    pixel_mm = view.pixel_mm.tolist()
    extent_mm = [mm * size for mm, size in zip(pixel_mm, view.shape[1:], strict=True)]
    if max(pixel_mm) > domain.max_pixel_mm:
        return (
            f"{others.capitalize()} slices this thick, or pixels this coarse ({max(pixel_mm):.1f} mm), "
            f"cannot be reformatted into usable {plane} slices: the limit is {domain.max_pixel_mm:.1f} mm"
        )
    if min(extent_mm) < domain.min_extent_mm:
        return (
            f"Seen {plane}ly the scan spans only {min(extent_mm):.0f} mm, and {domain.min_extent_mm:.0f} mm "
            f"are needed: it is tightly cropped, or has too few {others} slices to reformat"
        )
    if max(extent_mm) > MAX_EXTENT_MM and domain.min_extent_mm:
        return f"The slices are {max(extent_mm):.0f} mm across, so the spacing must be wrong"
    return None


def can_be_asked(query: Query, card: Card) -> bool:
    """Whether any image could get an answer."""
    if query.quantity:
        return card.domain.has_geometry
    if query.intent is Intent.SIDE and not card.domain.has_midline:
        return False
    return card.knows_extent or query.intent is Intent.PRESENCE


def check_question(region: Region, query: Query, card: Card) -> None:
    names_side = query.names_side and card.domain.has_geometry
    if region.scan.affine is None and (names_side or query.intent is Intent.SIDE):
        raise Declined(
            "This image does not state the patient's orientation, so left and right cannot be told apart. "
            "Ask without a side, or use the DICOM or NIfTI original."
        )
    if not card.knows_extent and query.intent is not Intent.PRESENCE:
        raise Declined(
            f"The model {card.name} learned from yes/no answers, which do not show how far a structure "
            f'reaches. Ask as in "Is there {card.concepts[0]} in this region?"'
        )
    unjudged = _unjudged(region, query, card)
    if unjudged and (query.intent is not Intent.CONTENTS or len(unjudged) == len(card.concepts)):
        raise Declined(_never_absent(unjudged))


def image_doubt(view: AxialView, card: Card) -> str | None:
    """Why no answer about this image can be decisive, if so."""
    if card.domain.is_pictures:
        return None if view.scan.is_picture else "The model learned from pictures, so a window was assumed."
    if view.scan.is_picture:
        return "This is a picture, so its window, scale and orientation were assumed. Use the original scan."
    if view.scan.affine is None and card.domain.has_geometry:
        return "This image has no patient geometry, so its orientation was assumed. Use the original scan."
    return None


def question_doubt(view: AxialView, region: Region, query: Query, card: Card) -> str | None:
    if query.names_side and not card.domain.has_geometry:
        return (
            "Left and right were assumed to lie as in the model's training images, which did not state them."
        )
    if unjudged := _unjudged(region, query, card):
        return _never_absent(unjudged)
    if (least := card.calibration.least_region_share) and (
        np.count_nonzero(view.turn(region.crop).any(axis=0)) < least * math.prod(view.shape[1:])
    ):
        return "The region is smaller than those that the model was checked on."
    return None


def is_whole_scan(region: Region) -> bool:
    least = WHOLE_SCAN_SHARE * math.prod(region.scan.shape_zyx)
    return region.crop.size >= least and pixel_count(region.crop) >= least


def without_limits(card: Card) -> Card:
    """A card under which every slice is familiar."""
    earlier = tuple(head.model_copy(update={"domain": _OPEN}) for head in card.earlier)
    return card.model_copy(update={"domain": _OPEN, "earlier": earlier})


def declined(cause: str, card: BaseCard) -> Declined:
    return Declined(
        f"{cause}. The model {card.name} knows only {card.description.rstrip('.')}. "
        "Measurements, such as volume and mean, work on any image."
    )


def _unjudged(region: Region, query: Query, card: Card) -> list[str]:
    asked = [concept for target in query.targets for concept in target.concepts]
    if query.intent is Intent.CONTENTS:
        asked = list(card.concepts)
    unjudged = [concept for concept in card.always_present if concept in asked]
    return unjudged if unjudged and is_whole_scan(region) else []


def _never_absent(concepts: list[str]) -> str:
    return (
        f"The model saw no patient without {' or '.join(concepts)}, so it cannot judge a whole scan for "
        "that. Draw a region and ask about it."
    )
