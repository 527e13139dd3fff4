"""locvqa.json: what the user says of a data set that its files cannot."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AliasChoices, Field

from locvqa_core.datasets.cases import Case, Dataset
from locvqa_core.errors import InputError
from locvqa_core.models.card import Section
from locvqa_core.models.documents import read_json
from locvqa_core.questions.vocabulary import concept_name

NOTES = "locvqa.json"
MAX_CONCEPTS = 255
MAX_CASES = 100_000
MAX_RENAMED = 10_000
_STATED = "name", "description", "credit", "licence"


class CaseNotes(Section):
    patient: str | int | None = None
    absent: tuple[str, ...] = ()
    slices: (
        Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1)] | Literal["drawn"] | None
    ) = None
    complete: bool | None = None
    test: bool | None = None


class Notes(Section):
    """`labels` renames label numbers, colours, segments or mask folders; None leaves one out."""

    name: str | None = None
    description: str | None = None
    modality: str | None = None
    credit: str | None = None
    licence: str | None = Field(default=None, validation_alias=AliasChoices("licence", "license"))
    complete: bool | None = None
    slices: Literal["drawn"] | None = None
    labels: dict[str, str | None] = Field(default_factory=dict, max_length=MAX_RENAMED)
    cases: dict[str, CaseNotes] = Field(default_factory=dict, max_length=MAX_CASES)

    def concepts_for(self, label: str, default: str | None = None) -> tuple[str, ...]:
        """The one concept that a label stands for, or none."""
        name = concept_name(self._renamed.get(concept_name(label), default or label) or "")
        return (name,) if name else ()

    def renames(self, label: str) -> bool:
        return concept_name(label) in self._renamed

    @cached_property
    def _renamed(self) -> dict[str, str | None]:
        return {concept_name(old): new for old, new in self.labels.items()}


def read_notes(folder: Path) -> Notes:
    path = folder / NOTES
    return read_json(path, Notes, "See docs/training.md for its fields.") if path.is_file() else Notes()


def with_notes(dataset: Dataset, notes: Notes, path: Path) -> Dataset:
    """Also gives every case the data set's concepts."""
    if not 0 < len(dataset.concepts) <= MAX_CONCEPTS:
        raise InputError(
            f"The data set has {len(dataset.concepts)} usable labels, and needs 1 to {MAX_CONCEPTS}. "
            f"A segment's name counts once two patients have it; `labels` in {NOTES} can merge names."
        )
    if len(dataset.training + dataset.test) > MAX_CASES:
        raise InputError(f"The data set has more than {MAX_CASES:,} cases. Train on a part of it.")
    names = {case.name for case in dataset.training + dataset.test}
    names |= set(dataset.found_names)
    # A misspelt name would lose its case's patient or slices, and so leak or mislabel.
    if stray := [at for at, name in enumerate(notes.cases, 1) if name not in names]:
        raise InputError(
            f"Entry {stray[0]} of `cases` in {path} names a case that is not there. A case goes by its "
            "image's path, without the ending or folders such as 'images'. Correct the entry, or remove it."
        )
    splits: dict[bool, list[Case]] = defaultdict(list)
    for is_test, cases in [(False, dataset.training), (True, dataset.test)]:
        for case in cases:
            own = notes.cases.get(case.name, CaseNotes())
            splits[is_test if own.test is None else own.test].append(_noted(case, own, notes, dataset, path))
    return replace(
        dataset,
        training=tuple(splits[False]),
        test=tuple(splits[True]),
        **{field: text for field in _STATED if (text := getattr(notes, field))},
    )


def _noted(case: Case, own: CaseNotes, notes: Notes, dataset: Dataset, path: Path) -> Case:
    absent = {concept for label in own.absent for concept in notes.concepts_for(label)}
    if not absent <= {*dataset.concepts, *dataset.rare_concepts}:
        raise InputError(
            f"{path} marks something as absent that no case labels. Use these names: "
            f"{', '.join(dataset.concepts)}."
        )
    return replace(
        case,
        concepts=dataset.concepts,
        patient=case.patient if own.patient is None else str(own.patient),
        is_complete=next(
            each for each in (own.complete, notes.complete, case.is_complete) if each is not None
        ),
        absent=tuple(sorted(absent.union(case.absent))),
        slices=own.slices or notes.slices,
    )
