"""The folder beside a model for all that names or shows patients, and so must not travel with it."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from locvqa_core.datasets.cases import Case, Problem
from locvqa_core.files import needing_room, remove_scratch, replacing, write_whole
from locvqa_core.reports.tables import write_csv

CASES = "cases.csv"
PROBLEMS = "problems.csv"
PAGE = "report.html"


def report_folder(out: Path) -> Path:
    out = out.resolve()
    return out.with_name(f"{out.name}-private-report")


def write_cases(folder: Path, splits: Mapping[str, Sequence[Case]], problems: Iterable[Problem]) -> None:
    with needing_room(folder):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    remove_scratch(folder)
    (folder / PAGE).unlink(missing_ok=True)  # an earlier run's
    cases = [
        (split, case.patient, case.name, str(case.image_path)) for split in splits for case in splits[split]
    ]
    listed = [(str(each.path), each.cause, "yes" if each.leaves_out else "no") for each in problems]
    with replacing(folder / CASES) as scratch:
        write_csv(scratch, ("split", "patient", "case", "file"), cases)
    with replacing(folder / PROBLEMS) as scratch:
        write_csv(scratch, ("file", "problem", "left_out"), listed)


def write_page(folder: Path, page: str) -> None:
    write_whole(folder / PAGE, page.encode())
