"""The output folder: who may write to it, and what becomes of earlier results."""

import itertools
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from locvqa_core.batch.journal import Journal
from locvqa_core.errors import InputError
from locvqa_core.files import NoRoom, digest, needing_room, replacing, sha256_of, sole_writer, write_whole

CSV, JSONL, KEY, HTML, DICOM = "answers.csv", "answers.jsonl", "key.csv", "report.html", "sr-and-seg"
EARLIER = "earlier"
_OUTPUTS = (CSV, JSONL, KEY, HTML, DICOM)
_STATE, _STAGING, _JOURNAL = ".locvqa-batch", "staged", "journal.sqlite"


def is_output(path: Path) -> bool:
    """Whether any batch wrote this, so that it is never taken for input."""
    return path.name in (*_OUTPUTS, EARLIER) and (path.parent / _STATE).is_dir()


class Output:
    """Results that a new run changes or drops move to earlier/N, unless the user said to overwrite."""

    def __init__(self, folder: Path, journal: Journal, overwrite: bool) -> None:
        self.journal = journal
        self.kept_earlier: Path | None = None
        self._folder, self._overwrite = folder, overwrite
        self._staging = folder / _STATE / _STAGING
        self._names: set[str] = set()

    def stage(self, name: str, writer: Callable[[Path], object]) -> None:
        """Nothing is replaced until all is written, so a full disk leaves the old tables together."""
        path, staged = self._folder / name, self._staging / name
        with replacing(staged) as scratch:
            writer(scratch)
        if path.exists() and sha256_of(path) == sha256_of(staged):
            staged.unlink()
        self._names.add(name)

    def publish(self) -> None:
        """Old reports go too: beside a new table, they would be taken for part of it."""
        # answers.csv goes first and comes last: a spreadsheet may hold it, and scripts wait for it.
        changed = sorted(name for name in self._names if (self._staging / name).exists())
        reports = [*(self._folder / DICOM).glob("*/sr.dcm"), *(self._folder / DICOM).glob("*/seg*.dcm")]
        dropped = {self._folder / HTML, *reports} - {self._folder / name for name in self._names}
        for path in [*(self._folder / name for name in changed), *dropped]:
            if path.exists():
                self._retire(path)
        for name in reversed(changed):
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._staging / name).replace(self._folder / name)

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
        if Path(os.path.realpath(path)).is_relative_to(Path(os.path.realpath(out), name)):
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
    with _explaining_failures(out):
        state.mkdir(parents=True, exist_ok=True)
        with sole_writer(out, state / "lock"):
            if _owner(out) != digest(folder):
                (state / _JOURNAL).unlink(missing_ok=True)
                write_whole(state / "owner", digest(folder).encode())
            shutil.rmtree(state / _STAGING, ignore_errors=True)  # a killed run's
            try:
                with closing(Journal(state / _JOURNAL)) as journal:
                    yield Output(out, journal, overwrite)
            finally:
                shutil.rmtree(state / _STAGING, ignore_errors=True)


@contextmanager
def _explaining_failures(out: Path) -> Iterator[None]:
    kept = "run the same command again: finished scans are kept."
    try:
        with needing_room(out):
            yield
    except NoRoom as error:
        raise InputError(
            f"There is no room to write in {out} ({error.strerror}). Free some, then {kept}"
        ) from None
    except PermissionError as error:
        raise InputError(
            f"{error.filename} cannot be written. Close any program that has it open, or check its "
            f"permissions, then {kept}"
        ) from None
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise InputError(
                f"The record of finished work is damaged. Delete {out / _STATE / _JOURNAL} to ask again."
            ) from None
        raise InputError(
            f"Finished work cannot be recorded in {out} ({error}). Free some room on that disk, "
            f"or check that it may be written, then {kept}"
        ) from None


def _owner(out: Path) -> str | None:
    path = out / _STATE / "owner"
    return path.read_text("ascii", "replace") if path.is_file() else None
