"""Small tables as people save them: any usual separator, any letter case, a title above the header."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from locvqa_core.errors import InputError
from locvqa_core.io.failures import read_at_most

MAX_BYTES = 64 * 2**20
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 30


@dataclass(frozen=True)
class Header:
    """`columns` holds the standard name of each column, or None for one that is not ours."""

    line: int
    separator: str
    titles: tuple[str, ...]
    columns: tuple[str | None, ...]


def read_lines(path: Path) -> list[str]:
    content = read_at_most(path, MAX_BYTES)
    not_text = InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as UTF-8 plain text.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    return io.StringIO(text, newline=None).readlines()


def find_header(lines: list[str], names: Mapping[str, str], required: str) -> Header | None:
    """The line with the most known column names, `required` among them.

    `names` maps each accepted spelling, in lower-case letters alone, to its standard name.
    """
    candidates = []
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES], 1):
        for separator in _SEPARATORS:
            titles = tuple(split(line[: csv.field_size_limit()], separator))
            letters = (re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", t).casefold()) for t in titles)
            columns = tuple(map(names.get, letters))
            if required in columns:
                candidates.append(Header(number, separator, titles, columns))
    return max(candidates, key=lambda h: (len(set(h.columns) - {None}), len(h.columns)), default=None)


def split(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def records(path: Path, lines: list[str], header: Header) -> list[tuple[int, dict[str, str]]]:
    """Each row below the header that is not empty, with its line number."""
    known = [column for column in header.columns if column]
    if twice := next((column for column in known if known.count(column) > 1), None):
        raise InputError(f"{path}, line {header.line}: two columns give the {twice}. Remove or rename one.")
    trimmed = (line.rstrip(" \n") + "\n" for line in lines[header.line :])
    reader = csv.reader(trimmed, delimiter=header.separator, skipinitialspace=True, strict=True)
    width = max(at for at, title in enumerate(header.titles, 1) if title)
    found = []
    try:
        for row in reader:
            cells, line = [cell.strip() for cell in row], header.line + reader.line_num
            if any(cells[width:]):
                raise InputError(
                    f"{path}, line {line}: there are more cells than columns. "
                    f"Put quotes around text that holds {header.separator!r}."
                )
            record = {name: cell for name, cell in zip(header.columns, cells, strict=False) if name and cell}
            if record:
                found.append((line, record))
    except csv.Error as error:
        raise InputError(
            f"{path}, line {header.line + reader.line_num}: {error}. Check the quotes up to that line."
        ) from None
    return found
