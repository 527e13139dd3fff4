"""The pictures that a file of questions names."""

import os
from pathlib import Path, PureWindowsPath

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import Scan


def picture_in(folder: Path, name: str, where: str) -> Path:
    """`name` must stay below `folder`. It is read as on Windows, which has the most ways to leave one."""
    written = PureWindowsPath(name)
    path = folder.joinpath(*written.parts)
    leaves = written.anchor or any(":" in part or not part.strip(". ") for part in written.parts)
    if leaves or not os.path.isfile(path):  # noqa: PTH113  Path.is_file raises on a long name
        raise InputError(f"{where} names the picture {name[:80]!r}, which is not in {folder}. Put it there.")
    return path


def read_picture_scan(path: Path) -> Scan:
    from locvqa_core.io.scans import read_scan  # answering needs the questions' shapes, and no reader

    scan = read_scan(path)
    if scan.shape_zyx[0] != 1:
        raise InputError(f"{path} has {scan.shape_zyx[0]} slices. Questions must be about single pictures.")
    return scan
