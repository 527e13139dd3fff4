"""The concepts of a data set that lists none: those that its files name."""

from collections import defaultdict
from dataclasses import replace

from locvqa_core.datasets.cases import Dataset, Problem
from locvqa_core.datasets.label_files import Segmentation
from locvqa_core.datasets.notes import CaseNotes, Notes

RARE = "A segment's name occurs in only this patient, too few to learn from. That segment is not used."


def with_found_concepts(dataset: Dataset, notes: Notes) -> Dataset:
    """A segment name that only one patient has cannot be checked, and may well be that patient's name."""
    patients: dict[str, set[object]] = defaultdict(set)
    files = []
    for case in dataset.training + dataset.test:
        patient = notes.cases.get(case.name, CaseNotes()).patient
        for file in case.label_files:
            concepts = [concept for _, each in file.meanings for concept in each]
            files.append((file, concepts))
            for concept in concepts:
                patients[concept].add(case.patient if patient is None else patient)
    numbered = {each for file, concepts in files if not isinstance(file, Segmentation) for each in concepts}
    rare = {concept for concept, own in patients.items() if len(own) < 2} - numbered
    problems = [Problem(file.path, RARE, leaves_out=False) for file, own in files if rare.intersection(own)]
    return replace(
        dataset,
        concepts=tuple(sorted(set(patients) - rare)),
        rare_concepts=tuple(sorted(rare)),
        problems=dataset.problems + tuple(problems),
    )
