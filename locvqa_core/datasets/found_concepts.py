"""The concepts of a data set that lists none: those that its files name."""

import re
from collections import defaultdict
from dataclasses import replace

from locvqa_core.datasets.cases import Dataset, Problem
from locvqa_core.datasets.notes import CaseNotes, Notes

_NUMBERED = re.compile(r"label \d+")
RARE = "A label's name occurs in only this patient, too few to learn from. That label is not used."


def with_found_concepts(dataset: Dataset, notes: Notes) -> Dataset:
    """A name that only one patient has cannot be checked, and may well be that patient's name."""
    patients: dict[str, set[object]] = defaultdict(set)
    files = []
    for case in dataset.training + dataset.test:
        patient = notes.cases.get(case.name, CaseNotes()).patient
        for file in case.label_files:
            concepts = [concept for _, each in file.meanings for concept in each]
            files.append((file, concepts))
            for concept in concepts:
                patients[concept].add(case.patient if patient is None else patient)
    stated = {concept for label in notes.labels for concept in notes.concepts_for(label)}
    rare = {
        concept for concept, own in patients.items() if len(own) < 2 and not _NUMBERED.fullmatch(concept)
    } - stated
    problems = [Problem(file.path, RARE, leaves_out=False) for file, own in files if rare.intersection(own)]
    return replace(
        dataset,
        concepts=tuple(sorted(set(patients) - rare)),
        rare_concepts=tuple(sorted(rare)),
        problems=dataset.problems + tuple(problems),
    )
