"""Reading every case once before training, and telling the user what was found.

What is printed names no file or patient. The tables in the report folder do.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tqdm import tqdm

from locvqa_core.datasets.cases import Case, Dataset, Problem
from locvqa_core.datasets.notes import NOTES
from locvqa_core.datasets.survey import ScanFacts, survey, survey_path
from locvqa_core.errors import InputError
from locvqa_core.evaluation.tables import Table, print_tables
from locvqa_core.files import digest
from locvqa_core.io.failures import FileError
from locvqa_core.training.planning import planes_of
from locvqa_core.training.private_report import PROBLEMS, write_cases

SPLITS = ("training", "validation", "test")
LEAST_READ = 3


@dataclass
class Inspection:
    """`dataset` holds only the cases that can be used, and that there was time to read."""

    dataset: Dataset
    facts: dict[Case, ScanFacts] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def facts_of(self, cases: Sequence[Case]) -> list[ScanFacts]:
        return [self.facts[case] for case in cases]

    def keep(self, causes: dict[Case, str]) -> None:
        """Leave out the cases that have a cause, and those that were not read."""
        self.problems += [Problem(case.image_path, cause) for case, cause in causes.items()]
        self.facts = {case: facts for case, facts in self.facts.items() if case not in causes}
        kept = {
            split: tuple(filter(self.facts.__contains__, getattr(self.dataset, split))) for split in SPLITS
        }
        self.dataset = replace(self.dataset, **kept)  # type: ignore[arg-type]


def inspect(
    dataset: Dataset, share: float, seed: int, cache: Path, report: Path, deadline: float
) -> Inspection:
    """Splits the data set. Raises InputError, after listing all problems, if it cannot be trained on."""
    leaks = [replace(leak, leaves_out=False) for leak in dataset.leaks()]
    found = Inspection(dataset if leaks else dataset.split(share, seed), problems=[*leaks, *dataset.problems])
    unread = _read_cases(found, cache, deadline)
    found.keep(dict(_unlike_the_rest(found)))
    _validate_every_concept(found)
    write_cases(report, {split: getattr(found.dataset, split) for split in SPLITS}, found.problems)
    print_tables(_tables(found))
    if unread:
        print(f"There was no time to read {unread} of the scans. They are not used.")
    if not any(found.facts[case].lacks(at) for case in found.facts for at in range(len(dataset.concepts))):
        print(f"No scan is known to lack a label. {NOTES} can mark labels as absent, or as complete.")
    listing = f"{PROBLEMS} in {report} names the files."
    if leaks:
        raise InputError(f"{leaks[0].cause} {listing}")
    for split in SPLITS[:2]:
        scans = found.facts_of(getattr(found.dataset, split))
        if not any(label.slices and label.known_slices for scan in scans for label in scan.labels):
            raise InputError(
                f"No {split} scan has labels that can be used. Add some, or correct them. {listing}"
            )
    if found.problems:
        print(listing, flush=True)
    return found


def _read_cases(found: Inspection, cache: Path, deadline: float) -> int:
    """Each split advances at its own pace, so that all are there when time runs out. Gives the unread."""
    queue = []
    for split in SPLITS:
        cases = sorted(getattr(found.dataset, split), key=lambda case: digest(case.name))
        queue += [((at + 1 - LEAST_READ) / len(cases), case) for at, case in enumerate(cases)]
    queue.sort(key=lambda entry: entry[0])
    unread = 0
    for turn, case in tqdm(queue, desc="Reading the data", unit="scan", mininterval=1):
        if turn > 0 and time.monotonic() > deadline and not survey_path(case, cache).exists():
            unread += 1
            continue
        try:
            found.facts[case] = survey(case, cache)
        except FileError as error:
            found.problems.append(Problem(error.path, error.cause))
        except InputError as error:
            found.problems.append(Problem(case.image_path, str(error)))
    found.keep({})
    return unread


def _unlike_the_rest(found: Inspection) -> Iterator[tuple[Case, str]]:
    training = found.facts_of(found.dataset.training)
    are_pictures = 2 * sum(scan.is_picture for scan in training) > len(training)
    planes = planes_of(training) if training else ()
    for case, scan in found.facts.items():
        is_empty = not any(label.slices for label in scan.labels)
        if is_empty and not any(label.known_slices for label in scan.labels):
            yield case, f"The labels are empty. If the scan lacks them, mark them as absent in {NOTES}."
        elif scan.is_picture != are_pictures:
            yield case, "It is a picture among scans, or a scan among pictures. One model learns one kind."
        elif scan.plane and scan.plane not in planes:
            yield case, f"Its slices are {scan.plane}, and too few training scans' are."
        elif is_empty and case.label_files:
            cause = "The labels are empty, which is taken to mean that the scan lacks them."
            found.problems.append(Problem(case.image_path, cause, leaves_out=False))


def _validate_every_concept(found: Inspection) -> None:
    """Chance may leave a rare label out of validation. It then gets a patient, if training can spare one."""
    for concept in range(len(found.dataset.concepts)):
        training, validation = found.dataset.training, found.dataset.validation
        having = {case for case, facts in found.facts.items() if facts.labels[concept].slices}
        patients = sorted({case.patient for case in having.intersection(training)}, key=digest)
        if len(patients) > 1 and having.isdisjoint(validation):
            moved = tuple(case for case in training if case.patient == patients[0])
            training = tuple(case for case in training if case.patient != patients[0])
            found.dataset = replace(found.dataset, training=training, validation=validation + moved)


def _tables(found: Inspection) -> list[Table]:
    splits = {split: getattr(found.dataset, split) for split in SPLITS}
    problems = Counter((problem.cause, problem.leaves_out) for problem in found.problems)
    return [
        Table(
            "Patients",
            ["Split", "Patients", "Scans"],
            [[split, _patients(cases), str(len(cases))] for split, cases in splits.items()],
        ),
        Table(
            "Patients by label",
            ["Label", *(split.capitalize() for split in SPLITS), "Without it", "Unknown"],
            [[name, *_label_counts(found, at)] for at, name in enumerate(found.dataset.concepts)],
        ),
        Table(
            "Problems",
            ["Problem", "Files", "Left out"],
            [[cause, str(count), "yes" if out else "no"] for (cause, out), count in problems.items()]
            or [["none", "", ""]],
        ),
    ]


def _label_counts(found: Inspection, concept: int) -> list[str]:
    labels = {case: facts.labels[concept] for case, facts in found.facts.items()}
    return [
        *(_patients([c for c in getattr(found.dataset, split) if labels[c].slices]) for split in SPLITS),
        _patients([case for case, facts in found.facts.items() if facts.lacks(concept)]),
        _patients([case for case, label in labels.items() if not label.slices + label.known_slices]),
    ]


def _patients(cases: Sequence[Case]) -> str:
    return str(len({case.patient for case in cases}))
