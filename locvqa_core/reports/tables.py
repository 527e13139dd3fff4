"""Rows of answers as CSV and JSON Lines."""

import csv
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path

ERROR, SKIPPED = "error", "skipped"
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Row:
    """One line of a batch's table. It names no patient, file or folder.

    Attributes:
        series: The Series Instance UID, or a "file-..." code where there is none.
        stack: Which part of the series, if it has several.
        region_source: The region file's UID or code.
    """

    series: str
    region: str | None = None
    question: str | None = None
    status: str = ERROR
    answer: str | None = None
    probability: float | None = None
    value: float | None = None
    unit: str | None = None
    reason: str | None = None
    understood_as: str | None = None
    detail: str | None = None
    model: str | None = None
    modality: str | None = None
    stack: str | None = None
    region_source: str | None = None
    notes: str | None = None


def write_answers_csv(path: Path, rows: Iterable[Row]) -> None:
    write_csv(path, [field.name for field in fields(Row)], map(astuple, rows))


def write_answers_jsonl(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(asdict(row)) + "\n" for row in rows)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # A file name need not be valid Unicode.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula. Numbers stay numbers."""
    if isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA_STARTS) or cell[:1] in ("\t", "\r")):
        return f"'{cell}"
    return cell
