"""DICOM series with their SEG or RTSTRUCT files, in any arrangement of folders."""

from collections import Counter, defaultdict
from dataclasses import replace

from locvqa_core.datasets.cases import Case, Dataset, Problem
from locvqa_core.datasets.label_files import Segmentation
from locvqa_core.datasets.notes import NOTES, Notes
from locvqa_core.io.dicom.pairing import Pairing, without_copies
from locvqa_core.io.dicom.patients import patient_code
from locvqa_core.io.dicom.records import Listing


def read_dicom_cases(listing: Listing, notes: Notes, modality: str | None) -> Dataset:
    """A case goes by the name that `locvqa inspect` gives its series. One model learns one modality."""
    stacks = [(series, stack) for series in listing.series for stack in series.stacks]
    pairing = Pairing([stack for _, stack in stacks], listing.region_files)
    problems = [Problem(file.path, file.cause, leaves_out=False) for file in listing.damaged]
    labels: dict[str, list[Segmentation]] = defaultdict(list)
    for file in without_copies(listing.region_files):
        fits = pairing.best(file)
        if len(fits) == 1:
            meanings = tuple((name, notes.concepts_for(name)) for name in file.segment_names)
            labels[fits[0].id].append(Segmentation(file.path, meanings))
        else:
            cause = f"The {file.modality} fits {len(fits)} series. Keep just the one that it was drawn on."
            problems.append(Problem(file.path, cause))
    wanted = [(series, stack) for series, stack in stacks if stack.id in labels or stack.id in notes.cases]
    counts = Counter(stack.kind.modality for _, stack in wanted)
    modality = modality or max(counts, key=lambda each: (counts[each], each or ""), default=None)
    cases = []
    for series, stack in wanted:
        path = stack.slices[0].path
        if stack.kind.modality == modality:
            own = replace(series, stacks=(stack,))
            cases.append(Case(stack.id, patient_code(stack), path, tuple(labels[stack.id]), series=own))
        else:
            cause = f"The series is not {modality}, so it is not used. `modality` in {NOTES} chooses another."
            problems.append(Problem(path, cause, leaves_out=False))
    return Dataset(
        tuple(cases),
        (),
        (),
        modality=modality,
        problems=tuple(problems),
        found_names=tuple(s.id for _, s in stacks),
    )
