"""What can be told about an image from its header and geometry, before any network sees it."""

import numpy as np

from locvqa_core.errors import Declined
from locvqa_core.models.card import Card
from locvqa_core.questions.query import Intent, Query
from locvqa_core.transforms.axial import AxialView

MAX_TILT_DEGREES = 35
MAX_EXTENT_MM = 2000
FAT_HU = (-120, -30)
LEAST_FAT_SHARE = 0.01


def check_image(view: AxialView, card: Card) -> None:
    scan, domain = view.scan, card.domain
    if scan.modality not in (None, domain.modality):
        raise declined(f"This image is {scan.modality}", card)
    if scan.is_colour or scan.inverted:
        raise declined("This image is in colour or inverted", card)
    if view.tilt_degrees > MAX_TILT_DEGREES:
        raise declined(
            f"The slices are {view.tilt_degrees:.0f} degrees from axial; the limit is {MAX_TILT_DEGREES}",
            card,
        )
    if view.pixel_mm is None:
        return
    extent_mm = view.pixel_mm * view.shape[1:]
    if view.pixel_mm.max() > domain.max_pixel_mm:
        raise declined(
            f"Coronal or sagittal slices this thick, or pixels this coarse ({view.pixel_mm.max():.1f} mm), "
            f"cannot be reformatted into usable axial slices: the limit is {domain.max_pixel_mm:.1f} mm",
            card,
        )
    if extent_mm.min() < domain.min_extent_mm:
        raise declined(
            f"Seen axially the scan spans only {extent_mm.min():.0f} mm, and {domain.min_extent_mm:.0f} mm "
            "are needed: it is tightly cropped, or has too few coronal or sagittal slices to reformat",
            card,
        )
    if extent_mm.max() > MAX_EXTENT_MM:
        raise declined(f"The slices are {extent_mm.max():.0f} mm across, so the spacing must be wrong", card)


def check_sides(view: AxialView, query: Query) -> None:
    if view.scan.affine is None and (query.names_side or query.intent is Intent.SIDE):
        raise Declined(
            "This image does not state the patient's orientation, so left and right cannot be told apart. "
            "Ask without a side, or use the DICOM or NIfTI original."
        )


def image_doubt(view: AxialView) -> str | None:
    """Why no answer about this image can be decisive, if so."""
    if view.scan.is_picture:
        return "This is a picture, so its window, scale and orientation were assumed. Use the original scan."
    if view.scan.affine is None:
        return "This image has no patient geometry, so its orientation was assumed. Use the original scan."
    return None


def may_be_hounsfield(values: np.ndarray) -> bool:
    """Every CT of a body holds some fat. MR, PET, X-ray and masks have no such negative values."""
    body = values > FAT_HU[0]
    return bool(np.count_nonzero(body & (values < FAT_HU[1])) > LEAST_FAT_SHARE * np.count_nonzero(body))


def declined(cause: str, card: Card) -> Declined:
    return Declined(
        f"{cause}. The model {card.name} knows only {card.description.rstrip('.')}. "
        "Measurements, such as volume and mean, work on any image."
    )
