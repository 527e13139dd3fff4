"""Slicer's side of installing: where things are, and how far it has got."""

import hashlib
import platform
import sys
import sysconfig
from pathlib import Path

from LocVQALib.engine.child import Child
from LocVQALib.errors import InputError
from LocVQALib.host import Host

SCRIPTS = Path(__file__).resolve().parent
SOURCE_FILES = ("pyproject.toml", "README.md", "LICENSE")
VERSION_FILE = "source.sha256"


def engine_source() -> Path:
    """The engine's source, which CMake puts inside the extension. In a clone it is the clone itself."""
    shipped = SCRIPTS / "source"
    return shipped if shipped.is_dir() else SCRIPTS.parents[2]


def engine_folder(host: Host) -> Path:
    """Compiled packages suit one Python version on one platform, whichever Slicer release brings it."""
    return host.home / f"engine-{sys.implementation.cache_tag}-{sysconfig.get_platform()}"


def installed_command(host: Host) -> list[str] | None:
    folder = engine_folder(host)
    return (
        [host.python, str(SCRIPTS / "run_engine.py"), str(folder)]
        if (folder / VERSION_FILE).is_file()
        else None
    )


def is_outdated(host: Host) -> bool:
    """Whether the extension has been updated since the engine was installed."""
    recorded = engine_folder(host) / VERSION_FILE
    return recorded.is_file() and recorded.read_text() != _source_digest()


def require_installable() -> None:
    if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        raise InputError(
            "This Slicer is built for Intel Macs, for which PyTorch is no longer made. On Apple silicon, "
            "install LocVQA in an arm64 Python, such as Homebrew's, and choose that Python under Engine."
        )


def _source_files() -> list[Path]:
    source = engine_source()
    package = (path for path in (source / "locvqa_core").rglob("*") if path.suffix != ".pyc")
    return [path for path in (*(source / name for name in SOURCE_FILES), *sorted(package)) if path.is_file()]


def _source_digest() -> str:
    # A model's card changes with its weights, which are too large to hash while the user waits.
    small = (path for path in _source_files() if path.suffix not in (".safetensors", ".md"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in small)).hexdigest()


class Installation:
    """`activity` is pip's latest line. When it is done, `problem` is empty if it succeeded."""

    def __init__(self, host: Host, match_gpu: bool) -> None:
        self.step, self.steps, self.title, self.activity = 0, 1, "Starting", ""
        self.is_done, self.problem = False, ""
        self._child = Child([host.python, str(SCRIPTS / "install_engine.py")], host.environment)
        source = engine_source()
        self._child.send(
            "install",
            source=str(source),
            files=[str(path.relative_to(source)) for path in _source_files()],
            folder=str(engine_folder(host)),
            version_file=VERSION_FILE,
            version=_source_digest(),
            match_gpu=match_gpu,
        )

    def poll(self) -> None:
        for message in self._child.received():
            if message["op"] == "step":
                self.step, self.steps, self.title = message["step"], message["steps"], message["title"]
            elif message["op"] == "activity":
                self.activity = message["text"]
            elif message["op"] == "exit":
                self.is_done = True
                if message["code"] == 0:
                    self.problem = ""
                elif not self.problem:
                    self.problem = f"The engine was not installed.\n{message['output']}"

    def cancel(self) -> None:
        if not self.is_done:
            self.problem = "The installation was cancelled."
            self._child.stop(seconds=120)  # It has gigabytes to clear away.
