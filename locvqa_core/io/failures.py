"""Turning whatever a format library raises or prints into one message."""

import os
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from locvqa_core.errors import InputError

_STDERR_LOCK = threading.RLock()


class FileError(InputError):
    """An InputError about one file. `cause` leaves out the path, which may name a patient."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Silence warnings, and report any failure as a FileError.

    The library's own words stay out of the message, as they may quote paths and patient data.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except FileError:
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
        raise damaged(path, kind) from error


def damaged(path: Path, kind: str) -> FileError:
    return FileError(path, f"The file is truncated, damaged or not {kind}. Copy or export it again.")


@contextmanager
def native_messages() -> Iterator[IO[bytes]]:
    """Collect what C libraries write straight to the process's stderr."""
    with _STDERR_LOCK, tempfile.TemporaryFile() as messages:
        stderr = os.dup(2)
        try:
            os.dup2(messages.fileno(), 2)
            yield messages
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
