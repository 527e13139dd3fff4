"""Finding every file under a folder."""

import errno
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from locvqa_core.io.failures import FileError

MAX_FILES = 5_000_000
_HIDDEN = (".", "__MACOSX")


@dataclass(frozen=True)
class Contents:
    """Paths are text, which takes a fifth of the memory. `files` holds broken links too."""

    files: list[str] = field(default_factory=list)
    link_loops: list[str] = field(default_factory=list)
    unreadable_folders: list[str] = field(default_factory=list)


def walk(root: Path, skip: Callable[[Path], bool]) -> Contents:
    """In order of name. Links are followed, but never into a folder twice, nor up out of the root."""
    found, waiting, count = Contents(), [root], 0
    seen = set(root.resolve().parents)
    while waiting:
        folder = waiting.pop()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as entries:
                shown = [entry for entry in entries if not entry.name.startswith(_HIDDEN)]
        except OSError:
            found.unreadable_folders.append(str(folder))
            continue
        if (count := count + len(shown)) > MAX_FILES:
            raise FileError(root, f"The folder holds over {MAX_FILES:,} files. Take its subfolders in turn.")
        shown.sort(key=lambda entry: entry.name)
        wanted = [entry for entry in shown if not skip(folder / entry.name)]
        waiting += reversed([Path(entry.path) for entry in wanted if _is_folder_else_note(entry, found)])
    return found


def _is_folder_else_note(entry: os.DirEntry[str], found: Contents) -> bool:
    try:
        if entry.is_symlink():
            entry.stat()
        if entry.is_file():  # Not a pipe, which would wait forever when opened.
            found.files.append(entry.path)
        return entry.is_dir()
    except OSError as error:
        (found.link_loops if error.errno == errno.ELOOP else found.files).append(entry.path)
        return False
