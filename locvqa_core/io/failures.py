"""Turning whatever a format library raises or prints into one message."""

import errno
import logging
import os
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from locvqa_core.errors import InputError
from locvqa_core.files import NoRoom, needing_room

_STDERR_LOCK = threading.RLock()
MOST_EXPANSION = 1032  # by deflate
_thread = threading.local()


class FileError(InputError):
    """An InputError about one file. `cause` leaves out the path, which may name a patient."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def _is_quiet() -> bool:
    return getattr(_thread, "is_quiet", False)


# pydicom logs each of its warnings too.
logging.getLogger("pydicom").addFilter(lambda _: not _is_quiet())


class _OfQuietThread(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _is_quiet()


class _QuietThreadWarning(Warning, metaclass=_OfQuietThread):
    """To a warnings filter, any warning of a thread inside `quiet` is of this category."""


@contextmanager
def quiet() -> Iterator[None]:
    """Silence this thread's warnings, which may quote patient data. catch_warnings is not thread-safe."""
    if not warnings.filters or warnings.filters[0][2] is not _QuietThreadWarning:
        warnings.simplefilter("ignore", _QuietThreadWarning)
    was_quiet, _thread.is_quiet = _is_quiet(), True
    try:
        yield
    finally:
        _thread.is_quiet = was_quiet


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Silence warnings, and report any failure as a FileError.

    The library's own words stay out of the message, as they may quote paths and patient data.
    """
    try:
        with quiet():
            yield
    except (FileError, NoRoom):
        raise
    except InputError as error:
        raise FileError(path, str(error)) from error
    except FileNotFoundError as error:
        raise FileError(path, "The file, or a part of it, does not exist. Check the path.") from error
    except PermissionError as error:
        raise FileError(path, "The file may not be read. Check its permissions.") from error
    except MemoryError as error:
        raise FileError(path, "The image does not fit in memory. Crop or downsample it.") from error
    except Exception as error:  # Parsers raise nearly every type there is on damaged bytes.
        number = error.errno if isinstance(error, OSError) else None
        if number in (errno.EIO, errno.ELOOP, errno.ENAMETOOLONG, errno.EMFILE, errno.ESTALE):
            cause = f"The file cannot be read ({os.strerror(number)}). Check the path and the drive."
            raise FileError(path, cause) from error
        raise damaged(path, kind) from error


def read_at_most(path: Path, max_bytes: int) -> bytes:
    with reading(path, "a file"):
        if not path.is_file():  # Opening a pipe would wait forever.
            raise InputError("It is not a file, or does not exist. Check the path.")
        if path.stat().st_size > max_bytes:
            raise InputError(f"It is larger than {max_bytes >> 20:,} MB. Check that it is the right file.")
        return path.read_bytes()


def check_holds(path: Path, byte_count: int, kind: str) -> None:
    """Refuse, before allocating, a file too short for what its header claims, however it is compressed."""
    if byte_count > MOST_EXPANSION * path.stat().st_size:
        raise damaged(path, kind)


def damaged(path: Path, kind: str) -> FileError:
    return FileError(path, f"The file is truncated, damaged or not {kind}. Copy or export it again.")


@contextmanager
def native_messages() -> Iterator[IO[bytes]]:
    """Collect what C libraries write straight to the process's stderr."""
    with _STDERR_LOCK, needing_room(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as messages:
        stderr = os.dup(2)
        try:
            os.dup2(messages.fileno(), 2)
            yield messages
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
