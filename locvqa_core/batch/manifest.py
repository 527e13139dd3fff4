"""A table that pairs scans with region files and questions."""

import os
import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from locvqa_core.batch.question_list import QUESTION_NAMES, checked_questions
from locvqa_core.errors import InputError
from locvqa_core.io.sheets import find_header, read_lines, records

_FILE_NAMES = {"scan": ("scan", "image"), "region": ("region", "mask", "segmentation", "roi")}
_NAMES = {
    **{
        word + ending: column
        for column, words in _FILE_NAMES.items()
        for word in words
        for ending in ("", "s", "file", "path", "folder")
    },
    **dict.fromkeys(["segment", "segmentname"], "segment"),
    **dict.fromkeys(["series", "seriesuid", "seriesinstanceuid"], "series"),
    **QUESTION_NAMES,
}


@dataclass(frozen=True)
class Entry:
    """One row. Without a region the whole scan is asked about; without a segment, each in turn."""

    line: int
    scan: Path
    series: str | None
    region: Path | None
    segment: str | None
    questions: tuple[str, ...]


def read_manifest(path: Path, folder: Path, questions: tuple[str, ...]) -> list[Entry]:
    """Relative paths start at `folder`, or else beside the manifest. `questions` are put to every row."""
    lines = read_lines(path)
    header = find_header(lines, _NAMES, "scan")
    if header is None:
        raise InputError(f"{path} has no 'scan' column. Start it with the header: scan,region,question")
    unknown = [title for title, name in zip(header.titles, header.columns, strict=True) if title and not name]
    if "region" not in header.columns and unknown:
        # Were one of them the region file, every answer would be about the whole scan instead.
        raise InputError(
            f"{path} has no 'region' column, but has '{unknown[0][:60]}'. "
            "Name the column of region files 'region'; leave it empty to ask about whole scans."
        )
    locate = _Locator((folder, path.parent))
    entries = []
    for line, record in records(path, lines, header):
        try:
            own = checked_questions([record["question"]]) if "question" in record else ()
            entries.append(_entry(line, record, locate, own + questions))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    if not entries:
        raise InputError(f"{path} has no rows below its header. Add one for each scan.")
    return entries


def _entry(line: int, record: dict[str, str], locate: "_Locator", questions: tuple[str, ...]) -> Entry:
    if "scan" not in record:
        raise InputError("The scan is missing. Name one on every row.")
    if "segment" in record and "region" not in record:
        raise InputError("A segment is named, but no region file. Add the file.")
    if not questions:
        raise InputError("There is no question. Fill in the 'question' column, or add --question.")
    region = locate(record["region"]) if "region" in record else None
    return Entry(line, locate(record["scan"]), record.get("series"), region, record.get("segment"), questions)


class _Locator:
    """As on Windows: either slash and any letter case. A missing file is the caller's to report."""

    def __init__(self, bases: tuple[Path, ...]) -> None:
        self._bases = [base.absolute() for base in bases]
        self._names_in = cache(_names_in)

    def __call__(self, text: str) -> Path:
        written = Path(os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111 - Path's raises on "~name"
        paths = [base / written for base in self._bases]
        for respell in (Path, self._as_spelled_on_disk):
            for path in map(respell, paths):
                if _exists(path):
                    return path.resolve()
        return paths[0]

    def _as_spelled_on_disk(self, path: Path) -> Path:
        spelled = Path(path.anchor)
        for part in path.parts[1:]:
            names = [part] if _exists(spelled / part) else self._names_in(spelled).get(_folded(part), [])
            if len(names) != 1:
                return path
            spelled /= names[0]
        return spelled


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - Path.exists raises on a name that is too long


def _names_in(folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    with suppress(OSError):
        for child in folder.iterdir():
            names[_folded(child.name)].append(child.name)
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
