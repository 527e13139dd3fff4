"""Opening a folder of segmented images, whatever its layout."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from locvqa_core.datasets.cases import Dataset
from locvqa_core.datasets.decathlon import DESCRIPTION, read_decathlon
from locvqa_core.datasets.folders import read_folders
from locvqa_core.datasets.found_concepts import with_found_concepts
from locvqa_core.datasets.idrid import idrid_part, read_idrid
from locvqa_core.datasets.notes import NOTES, Notes, read_notes, with_notes
from locvqa_core.errors import InputError

# nnU-Net's channel names are free text, and may name only a normalisation.
_MODALITIES = {
    "CT": r"(?:CB|CE|NC)?CTA?\b.*",
    "MR": r"(?:MR[IA]?|CMR|T[12]\w*|FLAIR|ADC|DWI|STIR|LGE|CINE)\b.*",
    "PT": r"(?:PET|PT|SUV)\b.*",
    "US": r"US|ULTRASOUND",
}


def read_dataset(folder: Path) -> Dataset:
    """Decathlon, nnU-Net, IDRiD, images with masks or .seg.nrrd files, or DICOM with SEG or RTSTRUCT."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the folder that holds the images and their labels.")
    notes = read_notes(folder)
    stated = notes.modality and (modality_code(notes.modality) or notes.modality.strip().upper())
    if (folder / DESCRIPTION).is_file():
        dataset = read_decathlon(folder, notes)
        dataset = replace(dataset, modality=modality_code(dataset.modality or ""))
    elif part := idrid_part(folder):
        dataset = read_idrid(part, notes)
    else:
        dataset = with_found_concepts(_read_files(folder.absolute(), notes, stated), notes)
    if not dataset.training + dataset.test:
        if (folder / DESCRIPTION).is_file():
            raise InputError(f"{folder / DESCRIPTION} lists no case, and imagesTr holds none. Add some.")
        first = "".join(f" {problem.path}: {problem.cause}" for problem in dataset.problems[:1])
        raise InputError(
            f"{folder} holds no dataset.json, and no image with labels. See docs/training.md.{first}"
        )
    return with_notes(replace(dataset, modality=stated or dataset.modality), notes, folder / NOTES)


def modality_code(name: str) -> str | None:
    spaced = unicodedata.normalize("NFKC", name).strip().upper().replace("_", " ")
    return next((code for code, pattern in _MODALITIES.items() if re.fullmatch(pattern, spaced)), None)


def _read_files(folder: Path, notes: Notes, modality: str | None) -> Dataset:
    from locvqa_core.datasets.dicom_cases import read_dicom_cases  # pydicom is slow to import
    from locvqa_core.io.dicom.listing import list_dicom

    listing = list_dicom(folder)
    if listing.region_files:
        return read_dicom_cases(listing, notes, modality)
    return read_folders(folder, listing.other_files, notes)
