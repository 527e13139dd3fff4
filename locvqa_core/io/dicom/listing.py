"""Listing a folder's DICOM content from headers alone."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from locvqa_core.io.dicom.frames import Frame
from locvqa_core.io.dicom.headers import read_header
from locvqa_core.io.dicom.records import DamagedFile, Document, Listing, RegionFile, Series
from locvqa_core.io.dicom.series import build_series
from locvqa_core.io.failures import FileError, damaged
from locvqa_core.io.folders import Contents, walk

_UNREADABLE = "A folder cannot be read. Check its permissions."


def list_dicom(path: Path, skip: Callable[[Path], bool] = lambda path: False) -> Listing:
    """List one file, or every file under a folder or beside a DICOMDIR.

    Hidden files are left out, as are the files and folders for which `skip` is true.
    """
    if not path.exists():
        raise FileError(path, "There is no such file or folder. Check the path.")
    if path.name.upper() == "DICOMDIR" and path.is_file():
        path = path.parent  # The index is often stale, and lacks the geometry.
    frames: dict[str, list[Frame]] = defaultdict(list)
    found: dict[type, list[Any]] = defaultdict(list)
    contents = walk(path.absolute(), skip) if path.is_dir() else Contents([str(path.absolute())])
    found[Path] += map(Path, contents.link_loops)
    for name in contents.unreadable_folders:
        found[DamagedFile].append(DamagedFile(Path(name), _UNREADABLE, may_be_slice=False))
    for file in map(Path, contents.files):
        header = read_header(file)
        if isinstance(header, list):
            frames[header[0].layout.series_uid or _stand_in_uid(file, header[0])] += header
        elif header is None:
            found[Path].append(file)
        else:
            found[type(header)].append(header)
    series = [build_series(uid, frames.pop(uid)) for uid in list(frames)]
    series = _with_damage(series, found[DamagedFile], found[Path])
    series.sort(key=lambda one: (one.stacks[0].study_uid, one.number or 0, one.uid))
    claimed = {file.path for one in series for file in one.damaged}
    return Listing(
        tuple(series),
        tuple(found[RegionFile]),
        tuple(found[Document]),
        tuple(file for file in found[DamagedFile] if file.path not in claimed),
        tuple(file for file in found[Path] if file not in claimed),
    )


def _stand_in_uid(file: Path, frame: Frame) -> str:
    identity = bytes(file.parent) + str(frame.layout.series_number).encode()
    return f"no-uid-{hashlib.sha256(identity).hexdigest()[:12]}"


def _with_damage(series: list[Series], broken: list[DamagedFile], strays: list[Path]) -> list[Series]:
    """A lost end slice leaves no gap, so a damaged file counts against any series it may be from."""
    by_uid, by_folder, by_pattern = defaultdict(list), defaultdict(list), defaultdict(list)
    for file in broken:
        if file.may_be_slice and file.series_uid:
            by_uid[file.series_uid].append(file)
        elif file.may_be_slice:
            by_folder[file.path.parent].append(file)
    for path in strays:
        by_pattern[_name_pattern(path)].append(DamagedFile(path, damaged(path, "DICOM").cause))
    marked = []
    for one in series:
        sources = [source for stack in one.stacks for source in stack.slices]
        files_by_uid = Counter(uid for uid, _ in {(s.sop_instance_uid, s.file) for s in sources})
        intact = {uid for uid, count in files_by_uid.items() if uid and count == 1}  # Some reuse one UID.
        paths = {source.path for source in sources} if by_folder or by_pattern else set()
        files = [file for file in by_uid.get(one.uid, ()) if file.sop_instance_uid not in intact]
        files += [file for folder in {path.parent for path in paths} for file in by_folder.get(folder, ())]
        files += [file for pattern in set(map(_name_pattern, paths)) for file in by_pattern.get(pattern, ())]
        marked.append(replace(one, damaged=tuple(sorted(files, key=lambda file: file.path))))
    return marked


def _name_pattern(path: Path) -> tuple[Path, str]:
    """Equal for neighbours named alike (IM0007.dcm, IM0008.dcm): how an emptied slice is recognised."""
    return path.parent, re.sub(r"[0-9a-f.-]*[0-9][0-9a-f]*", "0", path.name)
