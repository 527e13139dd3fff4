"""Fingerprinting files, and writing them so that a kill or a full disk never leaves half of one."""

import errno
import hashlib
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from locvqa_core.errors import InputError

ABANDONED_SECONDS = 24 * 3600
_SCRATCH = f".partial-{'[0-9a-f]' * 8}-*"


class NoRoom(OSError):
    """A full disk or quota. It is no InputError, which callers would blame on the file that they read."""

    def __str__(self) -> str:
        return (
            f"There is no room to write in {self.filename} ({self.strerror}). "
            "Free some space there, then run the same command again."
        )


@contextmanager
def needing_room(folder: Path) -> Iterator[None]:
    """Around whatever writes in `folder`."""
    try:
        yield
    except OSError as error:
        if isinstance(error, NoRoom) or error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise NoRoom(error.errno, error.strerror, str(folder)) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or folder that takes the place of `path` once the block succeeds."""
    scratch = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name[-50:]}")
    with needing_room(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path.parent)
        try:
            yield scratch
            if scratch.is_file():
                with scratch.open("rb+") as file:
                    os.fsync(file.fileno())  # or a power cut could leave the name without the content
            scratch.replace(path)
        finally:
            _remove(scratch)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def remove_scratch(folder: Path, older_than_seconds: float = 0) -> None:
    """What killed writers left. Give an age unless nobody else can be writing in the folder."""
    for path in folder.glob(_SCRATCH):
        with suppress(OSError):  # another process was quicker, or it is another user's
            if not older_than_seconds or time.time() - path.stat().st_mtime > older_than_seconds:
                _remove(path)


@cache  # once for each folder: a cache holds thousands of files
def _remove_abandoned(folder: Path) -> None:
    remove_scratch(folder, ABANDONED_SECONDS)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def sole_writer(out: Path, lock: Path) -> Iterator[None]:
    """Refuse a second run on the same output. The system releases the lock if a run is killed."""
    from filelock import FileLock, Timeout  # it brings in asyncio, which `locvqa --help` can do without

    try:
        with needing_room(lock.parent):
            held = FileLock(lock, timeout=0).acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {out}. Wait for it, or choose another --out.") from None
    with held:
        yield


def private_cache(folder: Path | None = None) -> Path:
    """The cache folder, by default the user's own. It holds patients' images, so others may not enter it."""
    import platformdirs

    folder = folder or platformdirs.user_cache_path("locvqa")
    with needing_room(folder):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """A short name for values whose `repr` is stable."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
