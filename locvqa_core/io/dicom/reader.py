"""Choosing a stack from a listing, and opening it as a Scan."""

from pathlib import Path

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import Scan
from locvqa_core.io.dicom.decoder import Decoder
from locvqa_core.io.dicom.listing import list_dicom
from locvqa_core.io.dicom.records import Listing, Series, Stack
from locvqa_core.io.failures import FileError, reading

_CHOOSE = "List them with `locvqa inspect`, and pass one with --series."


def read_dicom(path: Path, series: str | None = None) -> Scan:
    listing = list_dicom(path)
    with reading(path, "DICOM"):
        chosen, stack = choose_stack(listing, series)
        notes: tuple[str, ...] = ()
        if unread := sum(file.suffix.lower() == ".dcm" for file in listing.other_files):
            notes = (f"Files named .dcm that are not DICOM were ignored ({unread}).",)
        return open_stack(chosen, stack, notes)


def open_stack(series: Series, stack: Stack, notes: tuple[str, ...] = ()) -> Scan:
    """No file is read until a slice is asked for. `scan.source` is the stack."""
    if series.damaged:
        first = series.damaged[0]
        raise FileError(first.path, f"A slice of the series cannot be read. {first.cause}")
    kind = stack.kind
    if kind.refusal:
        raise FileError(stack.slices[0].path, kind.refusal)
    return Scan(
        stack.shape_zyx,
        Decoder(stack),
        None if stack.affine is None else np.array(stack.affine),
        stack.spacing_mm,
        kind.modality,
        kind.unit,
        is_colour=kind.is_colour,
        is_picture=kind.is_picture,
        inverted=kind.inverted,
        notes=stack.notes + notes,
        source=stack,
    )


def choose_stack(listing: Listing, wanted: str | None) -> tuple[Series, Stack]:
    """`wanted` is a series UID or number, with ":n" for its n-th stack."""
    if not listing.series:
        raise _no_image(listing)
    name, _, index = str("" if wanted is None else wanted).strip().partition(":")
    matches = [one for one in listing.series if not name or name in (one.uid, str(one.number))]
    if not matches:
        raise InputError(f"There is no series '{name}' among the {len(listing.series)} here. {_CHOOSE}")
    if len(matches) > 1:
        raise InputError(f"There are {len(matches)} series{name and ' numbered ' + name}. {_CHOOSE}")
    series = matches[0]
    if index:
        if not (index.isdecimal() and 1 <= int(index) <= len(series.stacks)):
            raise InputError(f"The series has no stack '{index}': it has {len(series.stacks)}. {_CHOOSE}")
        return series, series.stacks[int(index) - 1]
    if series.ambiguity and not series.damaged:
        raise InputError(
            f"The series is not one volume: it has {series.ambiguity}. "
            f"It splits into {len(series.main_stacks)} stacks. {_CHOOSE}"
        )
    return series, series.stacks[0]


def _no_image(listing: Listing) -> InputError:
    if listing.damaged:
        return FileError(listing.damaged[0].path, listing.damaged[0].cause)
    if listing.region_files:
        kind = listing.region_files[0].modality
        return InputError(
            f"This holds regions (DICOM {kind}) and no image. Pass it as the region, with its scan."
        )
    if listing.documents:
        return InputError(
            f"This holds no image, only DICOM {listing.documents[0].sop_class_name}. Pass a scan."
        )
    return InputError("The folder holds no DICOM image. For any other format, pass the file itself.")
