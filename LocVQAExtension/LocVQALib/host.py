"""What the logic needs from the application around it."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import slicer

from LocVQALib.binding import QtCore


@dataclass(frozen=True)
class Host:
    """Attributes:

    settings: A QSettings.
    python: The application's own interpreter, which installs and runs the engine.
    environment: For child processes; without Slicer's paths, which would break another Python.
    home: The user's folder for the engine. It outlives Slicer's releases.
    dicom_file: The file of a SOP instance UID, or "".
    """

    scene: Any
    settings: Any
    python: str
    environment: Mapping[str, str]
    home: Path
    dicom_file: Callable[[str], str]

    @classmethod
    def of_desktop(cls) -> "Host":
        return cls(
            slicer.mrmlScene,
            QtCore.QSettings(),
            shutil.which("PythonSlicer") or "PythonSlicer",
            slicer.util.startupEnvironment(),
            Path.home() / ".locvqa",
            _file_in_dicom_database,
        )


def _file_in_dicom_database(instance_uid: str) -> str:
    database = getattr(slicer, "dicomDatabase", None)
    return database.fileForInstance(instance_uid) if database and database.isOpen else ""
