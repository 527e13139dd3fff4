"""dataset.json beside imagesTr and labelsTr, as the Medical Segmentation Decathlon and nnU-Net have it."""

import re
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, AliasChoices, BaseModel, Field

from locvqa_core.datasets.cases import Case, Dataset, Problem
from locvqa_core.datasets.label_files import IGNORED, LabelMap, by_value
from locvqa_core.datasets.notes import MAX_CASES, MAX_CONCEPTS, Notes
from locvqa_core.datasets.patients import patients_of
from locvqa_core.errors import InputError
from locvqa_core.io.formats import image_stem
from locvqa_core.models.documents import read_json

DESCRIPTION = "dataset.json"
_FIRST_CHANNEL = "_0000"
_NUMBERS = re.compile(rf"[\[( ]*(?:\d{{1,10}}\b[, ]*){{0,{MAX_CONCEPTS}}}[\])]?")


def _file_path(written: str) -> str:
    """With forward slashes. Systems raise errors of their own on merely looking for other paths."""
    path = PurePosixPath(written.replace("\\", "/"))
    is_long = len(written) > 1000 or any(len(part.encode(errors="replace")) > 240 for part in path.parts)
    if is_long or "\0" in written or not path.name:
        raise ValueError("this is not the path of a file")
    return str(path)


_Path = Annotated[str, AfterValidator(_file_path)]


class _Entry(BaseModel):
    image: _Path
    label: _Path | None = None
    patient: str | int | None = None


class _Description(BaseModel):
    name: str | None = None
    reference: str | None = None
    licence: str | None = Field(default=None, validation_alias=AliasChoices("licence", "license"))
    modality: dict[str, str] = Field(default={}, validation_alias=AliasChoices("channel_names", "modality"))
    labels: dict[str, int | list[int] | str] = Field(max_length=MAX_CONCEPTS + 2)
    training: list[_Entry] = Field(default=[], max_length=MAX_CASES)
    test: list[_Entry | _Path] = Field(default=[], max_length=MAX_CASES)


def read_decathlon(folder: Path, notes: Notes) -> Dataset:
    """These formats label completely. Test images count only where `labelsTs` has their labels."""
    path = folder / DESCRIPTION
    described = read_json(path, _Description, "Correct it to the Decathlon or nnU-Net layout.")
    named = _named_values(described, path)
    values = _values_of_concepts(named, notes, path)
    left_out = {value for _, own in named for value in own}.difference(*values.values())
    training = described.training or _entries_in(folder, "Tr")
    listed_test = [_Entry(image=e) if isinstance(e, str) else e for e in described.test] or _entries_in(
        folder, "Ts"
    )
    test = [each for each in listed_test if _label(folder, each, "Ts").is_file()]
    entries = [(each, "Tr") for each in training] + [(each, "Ts") for each in test]
    names = [_case_name(folder / entry.image) for entry, _ in entries]
    meanings = by_value(values) + tuple((value, ()) for value in sorted(left_out))
    cases = [
        Case(
            name,
            patient if entry.patient is None else str(entry.patient),
            _image(folder / entry.image),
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
        found_names=tuple(_case_name(folder / each.image) for each in listed_test),
        name=described.name or Dataset.name,
        modality=channels[0] if channels else None,
        credit=described.reference,
        licence=described.licence,
        problems=(Problem(path, cause, leaves_out=False),) if len(channels) > 1 and not is_colour else (),
    )


def _named_values(described: _Description, path: Path) -> list[tuple[str, list[int]]]:
    """nnU-Net 2 turns the mapping round, and may list several values for a union of labels."""
    pairs = [(key, str(value)) for key, value in described.labels.items()]
    if all(key.isdecimal() for key in described.labels):
        pairs = [(name, value) for value, name in pairs]
    if not all(_NUMBERS.fullmatch(values) for _, values in pairs):
        raise InputError(f"{path} must pair each of its `labels` with whole numbers from 0 upwards.")
    named = [(name, [int(value) for value in re.findall(r"\d+", values)]) for name, values in pairs]
    return sorted(((name, values) for name, values in named if any(values)), key=lambda each: each[1])


def _values_of_concepts(named: list[tuple[str, list[int]]], notes: Notes, path: Path) -> dict[str, list[int]]:
    values: dict[str, list[int]] = {}
    for label, own in named:
        for concept in (IGNORED,) if label == "ignore" else notes.concepts_for(label):
            if concept in values and not notes.labels:
                raise InputError(f"{path} must give each label a name of its own.")
            values.setdefault(concept, []).extend(own)
    return values


def _entries_in(folder: Path, split: str) -> list[_Entry]:
    images = [path for path in sorted(folder.glob(f"images{split}/[!.]*")) if image_stem(path)]
    first_channels = [path for path in images if str(image_stem(path)).endswith(_FIRST_CHANNEL)]
    # A lone name that ends in _0000 is case number 0.
    has_channels = len(first_channels) > 1 or len(images) == 1
    return [
        _Entry.model_construct(image=f"images{split}/{path.name}")
        for path in (has_channels and first_channels) or images
    ]


def _case_name(image: Path) -> str:
    return (image_stem(image) or image.name).removesuffix(_FIRST_CHANNEL)


def _image(listed: Path) -> Path:
    """nnU-Net 1 lists images without the number of their channel."""
    stem = image_stem(listed) or listed.name
    numbered = listed.with_name(listed.name.replace(stem, stem + _FIRST_CHANNEL, 1))
    return numbered if not listed.exists() and numbered.exists() else listed


def _label(folder: Path, entry: _Entry, split: str) -> Path:
    if entry.label:
        return folder / entry.label
    image = folder / entry.image
    same_name = folder / f"labels{split}" / image.name
    without_channel = image.name.replace(image_stem(image) or image.name, _case_name(image), 1)
    return same_name if same_name.is_file() else same_name.with_name(without_channel)
