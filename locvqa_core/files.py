"""Fingerprinting files, and writing them so that a kill or a full disk never leaves half of one."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from locvqa_core.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def sole_writer(out: Path, lock: Path) -> Iterator[None]:
    """Refuse a second run on the same output. The system releases the lock if a run is killed."""
    from filelock import FileLock, Timeout  # it brings in asyncio, which `locvqa --help` can do without

    try:
        with FileLock(lock, timeout=0):
            yield
    except Timeout:
        raise InputError(f"Another run is writing to {out}. Wait for it, or choose another --out.") from None


def private_cache(folder: Path | None = None) -> Path:
    """The cache folder, by default the user's own. It holds patients' images, so others may not enter it."""
    import platformdirs

    folder = folder or platformdirs.user_cache_path("locvqa")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """A short name for values whose `repr` is stable."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
