"""The Medical Segmentation Decathlon's layout: dataset.json beside imagesTr, labelsTr, imagesTs."""

from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field

from locvqa_core.datasets.cases import Case, Dataset
from locvqa_core.errors import InputError
from locvqa_core.models.documents import read_json
from locvqa_core.questions.vocabulary import concept_name


class _Entry(BaseModel):
    image: str
    label: str | None = None
    patient: str | None = None


class _Description(BaseModel):
    name: str = "model"
    description: str = ""
    reference: str | None = None
    licence: str | None = Field(default=None, validation_alias=AliasChoices("licence", "license"))
    modality: dict[int, str] = Field(min_length=1, max_length=1)
    labels: dict[int, str] = Field(max_length=256)
    training: list[_Entry] = []
    test: list[_Entry | str] = []


def read_decathlon(folder: Path) -> Dataset:
    """Test images count only where `labelsTs` has their labels."""
    path = folder / "dataset.json"
    if not path.is_file():
        raise InputError(f"{folder} has no dataset.json. Name a folder in the Decathlon layout.")
    described = read_json(path, _Description, "Correct it to the Decathlon layout.")
    labels = {value: concept_name(name) for value, name in sorted(described.labels.items()) if value != 0}
    if not labels or len(set(labels.values())) < len(labels):
        raise InputError(f"{path} must give each label a name of its own, and have one besides background.")

    def case(entry: _Entry, label_folder: str) -> Case:
        image = folder / entry.image.replace("\\", "/")
        label = folder / (entry.label or f"{label_folder}/{image.name}").replace("\\", "/")
        return Case(
            entry.patient or image.name.removesuffix(".gz").rsplit(".", 1)[0], image, label, tuple(labels)
        )

    training = [case(entry, "labelsTr") for entry in described.training]
    test = [
        case(_Entry(image=each) if isinstance(each, str) else each, "labelsTs") for each in described.test
    ]
    test = [each for each in test if each.label_path.is_file()]
    for file in (file for each in training + test for file in (each.image_path, each.label_path)):
        if not file.is_file():
            raise InputError(f"{file} is missing. Restore it, or remove its entry from dataset.json.")
    return Dataset(
        name=described.name,
        description=described.description,
        modality=next(iter(described.modality.values())).strip().upper(),
        concepts=tuple(labels.values()),
        credit=described.reference,
        licence=described.licence,
        training=tuple(training),
        test=tuple(test),
    )
