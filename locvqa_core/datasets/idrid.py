"""The Indian Diabetic Retinopathy Image Dataset's segmentation part, as published."""

import re
from pathlib import Path

from locvqa_core.datasets.cases import Case, Dataset
from locvqa_core.datasets.label_files import ANY_VALUE, LabelMap
from locvqa_core.datasets.notes import Notes
from locvqa_core.io.formats import image_stem

CODES = {
    "MA": "microaneurysm",
    "HE": "hemorrhage",
    "EX": "hard exudate",
    "SE": "soft exudate",
    "OD": "optic disc",
}
CREDIT = (
    "Indian Diabetic Retinopathy Image Dataset (IDRiD): Porwal, Pachade, Kamble, Kokare, Deshmukh, "
    "Sahasrabuddhe and Meriaudeau, IEEE Dataport, 2018"
)
_MASKS = "2. All Segmentation Groundtruths"
_IMAGES = "1. Original Images"


def idrid_part(folder: Path) -> Path | None:
    return next((each for each in (folder, folder / "A. Segmentation") if (each / _MASKS).is_dir()), None)


def read_idrid(part: Path, notes: Notes) -> Dataset:
    """It labels completely: an image has no mask file for a lesion that it lacks."""
    concepts = {code: notes.concepts_for(name) for code, name in CODES.items()}

    def cases(split: str) -> tuple[Case, ...]:
        masks: dict[str, list[LabelMap]] = {}
        for path in sorted((part / _MASKS / split).glob("*/[!.]*")):
            if match := re.fullmatch(rf"(.+)_({'|'.join(CODES)})", image_stem(path) or ""):
                masks.setdefault(match[1], []).append(LabelMap(path, ((ANY_VALUE, concepts[match[2]]),)))
        return tuple(
            Case(name, name, path, tuple(masks.get(name, ())), is_complete=name in masks)
            for path in sorted((part / _IMAGES / split).glob("[!.]*"))
            if (name := image_stem(path))
        )

    return Dataset(
        training=cases("a. Training Set"),
        test=cases("b. Testing Set"),
        concepts=tuple(dict.fromkeys(concept for each in concepts.values() for concept in each)),
        name="IDRiD",
        description="Colour fundus photographs of diabetic retinopathy",
        modality="OP",
        credit=CREDIT,
        licence="CC BY 4.0",
    )
