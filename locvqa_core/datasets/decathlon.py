"""dataset.json beside imagesTr and labelsTr, as the Medical Segmentation Decathlon and nnU-Net have it."""

import re
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field

from locvqa_core.datasets.cases import Case, Dataset, Problem
from locvqa_core.datasets.label_files import IGNORED, LabelMap, by_value
from locvqa_core.datasets.notes import Notes
from locvqa_core.datasets.patients import patients_of
from locvqa_core.errors import InputError
from locvqa_core.io.formats import image_stem
from locvqa_core.models.documents import read_json

DESCRIPTION = "dataset.json"
_FIRST_CHANNEL = "_0000"


class _Entry(BaseModel):
    image: str
    label: str | None = None
    patient: str | int | None = None


class _Description(BaseModel):
    name: str = "own-model"
    reference: str | None = None
    licence: str | None = Field(default=None, validation_alias=AliasChoices("licence", "license"))
    modality: dict[str, str] = Field(default={}, validation_alias=AliasChoices("channel_names", "modality"))
    labels: dict[str, int | list[int] | str] = Field(max_length=257)
    training: list[_Entry] = []
    test: list[_Entry | str] = []


def read_decathlon(folder: Path, notes: Notes) -> Dataset:
    """These formats label completely. Test images count only where `labelsTs` has their labels."""
    path = folder / DESCRIPTION
    described = read_json(path, _Description, "Correct it to the Decathlon or nnU-Net layout.")
    values = _values_of_concepts(described, notes, path)
    training = described.training or _entries_in(folder, "Tr")
    listed_test = [_Entry(image=e) if isinstance(e, str) else e for e in described.test] or _entries_in(
        folder, "Ts"
    )
    test = [each for each in listed_test if _label(folder, each, "Ts").is_file()]
    entries = [(each, "Tr") for each in training] + [(each, "Ts") for each in test]
    names = [_case_name(_path(folder, entry.image)) for entry, _ in entries]
    meanings = by_value(values) + tuple((value, ()) for value in _left_out(described, values))
    cases = [
        Case(
            name,
            patient if entry.patient is None else str(entry.patient),
            _image(_path(folder, entry.image)),
            (LabelMap(_label(folder, entry, split), meanings),),
            is_complete=True,
            has_channels=len(described.modality) > 1,
        )
        for (entry, split), name, patient in zip(entries, names, patients_of(names), strict=True)
    ]
    channels = [name.strip() for _, name in sorted(described.modality.items())]
    cause = f"Of {len(channels)} channels only the first is used, since a question is about one scan."
    is_colour = [name[:1].upper() for name in channels] == ["R", "G", "B"]
    return Dataset(
        training=tuple(cases[: len(training)]),
        test=tuple(cases[len(training) :]),
        concepts=tuple(concept for concept in values if concept != IGNORED),
        found_names=tuple(_case_name(_path(folder, each.image)) for each in listed_test),
        name=described.name,
        modality=channels[0] if channels else None,
        credit=described.reference,
        licence=described.licence,
        problems=(Problem(path, cause, leaves_out=False),) if len(channels) > 1 and not is_colour else (),
    )


def _named_values(described: _Description) -> list[tuple[str, list[int]]]:
    """nnU-Net 2 turns the mapping round, and may list several values for a union of labels."""
    if all(key.isdecimal() for key in described.labels):
        named = [(str(name), [int(value)]) for value, name in described.labels.items()]
    else:
        named = [
            (name, [int(value) for value in re.findall(r"\d+", str(values))])
            for name, values in described.labels.items()
        ]
    return sorted(((name, values) for name, values in named if any(values)), key=lambda each: each[1])


def _values_of_concepts(described: _Description, notes: Notes, path: Path) -> dict[str, list[int]]:
    values: dict[str, list[int]] = {}
    for label, own in _named_values(described):
        for concept in (IGNORED,) if label == "ignore" else notes.concepts_for(label):
            if concept in values and not notes.labels:
                raise InputError(f"{path} must give each label a name of its own.")
            values.setdefault(concept, []).extend(own)
    return values


def _left_out(described: _Description, values: dict[str, list[int]]) -> list[int]:
    named = {value for _, own in _named_values(described) for value in own}
    return sorted(named.difference(*values.values()))


def _entries_in(folder: Path, split: str) -> list[_Entry]:
    images = [path for path in sorted(folder.glob(f"images{split}/[!.]*")) if image_stem(path)]
    first_channels = [path for path in images if str(image_stem(path)).endswith(_FIRST_CHANNEL)]
    # A lone name that ends in _0000 is case number 0.
    has_channels = len(first_channels) > 1 or len(images) == 1
    return [
        _Entry(image=f"images{split}/{path.name}") for path in (has_channels and first_channels) or images
    ]


def _path(folder: Path, written: str) -> Path:
    return folder / written.replace("\\", "/")


def _case_name(image: Path) -> str:
    return (image_stem(image) or image.name).removesuffix(_FIRST_CHANNEL)


def _image(listed: Path) -> Path:
    """nnU-Net 1 lists images without the number of their channel."""
    stem = image_stem(listed) or listed.name
    numbered = listed.with_name(listed.name.replace(stem, stem + _FIRST_CHANNEL, 1))
    return numbered if not listed.exists() and numbered.exists() else listed


def _label(folder: Path, entry: _Entry, split: str) -> Path:
    if entry.label:
        return _path(folder, entry.label)
    image = _path(folder, entry.image)
    same_name = folder / f"labels{split}" / image.name
    without_channel = image.name.replace(image_stem(image) or image.name, _case_name(image), 1)
    return same_name if same_name.is_file() else same_name.with_name(without_channel)
