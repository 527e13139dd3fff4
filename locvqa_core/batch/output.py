"""The output folder: who may write to it, and what becomes of earlier results."""

import itertools
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from locvqa_core.batch.journal import Journal
from locvqa_core.errors import InputError
from locvqa_core.files import digest, replacing, sha256_of, sole_writer

CSV, JSONL, KEY, HTML, DICOM = "answers.csv", "answers.jsonl", "key.csv", "report.html", "sr-and-seg"
EARLIER = "earlier"
_OUTPUTS = (CSV, JSONL, KEY, HTML, DICOM)
_STATE = ".locvqa-batch"


def is_output(path: Path) -> bool:
    """Whether any batch wrote this, so that it is never taken for input."""
    return path.name in (*_OUTPUTS, EARLIER) and (path.parent / _STATE).is_dir()


class Output:
    """Results that a new run changes or drops move to earlier/N, unless the user said to overwrite."""

    def __init__(self, folder: Path, journal: Journal, overwrite: bool) -> None:
        self.journal = journal
        self.kept_earlier: Path | None = None
        self._folder, self._overwrite = folder, overwrite
        self._written: set[Path] = set()

    def write(self, name: str, writer: Callable[[Path], object]) -> None:
        path = self._folder / name
        with replacing(path) as scratch:
            writer(scratch)
            if path.exists() and sha256_of(path) != sha256_of(scratch):
                self._retire(path)
        self._written.add(path)

    def retire_the_rest(self) -> None:
        """An old report beside a new table would be taken for part of it."""
        reports = [*(self._folder / DICOM).glob("*/sr.dcm"), *(self._folder / DICOM).glob("*/seg*.dcm")]
        for path in [self._folder / HTML, *reports]:
            if path.exists() and path not in self._written:
                self._retire(path)

    def _retire(self, path: Path) -> None:
        if self._overwrite:
            path.unlink()
            return
        self.kept_earlier = self._unused_earlier_folder
        target = self._folder / self.kept_earlier / path.relative_to(self._folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)

    @cached_property
    def _unused_earlier_folder(self) -> Path:
        names = (Path(EARLIER, str(number)) for number in itertools.count(1))
        return next(name for name in names if not (self._folder / name).exists())


def check_output(out: Path, folder: Path, lists: list[Path], overwrite: bool) -> None:
    """Refuse, writing nothing, an output folder that holds the inputs' names or another run's results."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    for name, path in itertools.product(_OUTPUTS, [folder, *lists]):
        if path.resolve().is_relative_to(out.resolve() / name):
            raise InputError(f"The input {path} is where this run would write. Choose another --out.")
    if (out / EARLIER).exists() and not (out / _STATE).is_dir():
        # Later runs would take it for their own, and pass over the scans in it.
        raise InputError(
            f"{out} has a folder '{EARLIER}', which is a name for results. Choose another --out."
        )
    is_used = _owner(out) or any((out / name).exists() for name in _OUTPUTS)
    if is_used and _owner(out) != digest(folder) and not overwrite:
        raise InputError(
            f"{out} holds results that are not from a run on this folder. "
            "Choose another --out, or add --overwrite."
        )


@contextmanager
def open_output(out: Path, folder: Path, overwrite: bool) -> Iterator[Output]:
    state = out / _STATE
    state.mkdir(parents=True, exist_ok=True)
    try:
        with sole_writer(out, state / "lock"):
            if _owner(out) != digest(folder):
                (state / "journal.sqlite").unlink(missing_ok=True)
                (state / "owner").write_text(digest(folder), "ascii")
            with closing(Journal(state / "journal.sqlite")) as journal:
                yield Output(out, journal, overwrite)
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"The record of finished work cannot be used ({error}). Check that the disk is not full; "
            f"if the record is damaged, delete {state / 'journal.sqlite'} to ask everything again."
        ) from None


def _owner(out: Path) -> str | None:
    path = out / _STATE / "owner"
    return path.read_text("ascii", "replace") if path.is_file() else None
