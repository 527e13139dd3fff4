"""Keeping the names of patients, files and folders out of rows."""

import hashlib
import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from locvqa_core.batch.jobs import Input
from locvqa_core.errors import InputError
from locvqa_core.files import NoRoom
from locvqa_core.io.dicom.files import is_dicom, read_dataset
from locvqa_core.io.dicom.tags import text
from locvqa_core.io.failures import FileError, reading
from locvqa_core.io.segments import name_from_file
from locvqa_core.questions.vocabulary import concept_name, snomed_code

HIDDEN = "[hidden]"
_GENERIC_WORD = re.compile(
    r"\b(tumou?r|lesion|nodule|mass|cyst|mask|labels?|seg|segment|segmentation|region|roi|[gcp]tv|body)"
    r"( ?\d{1,3})?\b"
)
_SHORTEST_IDENTIFIER = re.compile(r".{3}|[^\W\d_]{2}")
_WORD_EDGE = r"(?:(?<![^\W\d_])|(?![^\W\d_])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]))"
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "ø": "oe", "å": "aa"})


def coded(path: Path, folder: Path) -> Input:
    """A stable code for a file with no UID. Its content goes in, so that guessing names does not undo it."""
    code = hashlib.sha256(os.fsencode(path.relative_to(folder) if path.is_relative_to(folder) else path))
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                code.update(file.read(2**16))
    return Input(f"file-{code.hexdigest()[:12]}", (path,))


def patient_identifiers(*paths: Path) -> tuple[str, ...]:
    """The names, numbers and birth date in those files that are DICOM, as people write them."""
    found: list[str] = []
    for path in paths:
        with reading(path, "DICOM"):
            if not is_dicom(path):
                continue
            header = read_dataset(path, stop_before_pixels=True)
            words = re.split(r"[\^=\s,]+", text(header, "PatientName"))
            # A pseudonym such as LUNG1-001 stays whole, or it would hide anatomy.
            found += words + [
                part for word in words if not re.search(r"\d", word) for part in re.split("[-_']", word)
            ]
            for number in (text(header, "PatientID"), text(header, "AccessionNumber")):
                found += [number, *re.findall(r"[1-9]\d{3,}", number)]
            found += _date_spellings(text(header, "PatientBirthDate"))
    return tuple(found)


def _date_spellings(date: str) -> list[str]:
    year, month, day = date[:4], date[4:6], date[6:]
    orders = [(year, month, day), (day, month, year), (month, day, year)] if day else []
    return [mark.join(order) for order in orders for mark in ("", ".", "-", "/", "_")]


@dataclass(frozen=True)
class Redactor:
    """Segment names are free text, and a mask with no names of its own is named after its file."""

    identifiers: tuple[str, ...] = ()
    region_file: Path | None = None

    def name(self, name: str) -> str:
        if _is_harmless(name):
            return name
        bare = hidden = _without_accents(name)
        for identifier in sorted(self._sensitive(), key=lambda word: (-len(word), word)):
            hidden = re.sub(rf"{_WORD_EDGE}(?i:{re.escape(identifier)}){_WORD_EDGE}", HIDDEN, hidden)
        return name if hidden == bare else hidden

    def message(self, message: str) -> str:
        """Messages quote the segment names that they mention."""
        return re.sub(r"(?<!\w)'.+?'(?!\w)", lambda quoted: f"'{self.name(quoted[0][1:-1])}'", message)

    def reason(self, error: Exception) -> str:
        """Only our own messages are known to hold no path or patient data."""
        if isinstance(error, InputError):
            return self.message(error.cause if isinstance(error, FileError) else str(error))
        if isinstance(error, NoRoom):
            return "A disk is full: that of the temporary or cache folder. Free some space and run again."
        if isinstance(error, MemoryError):
            return "There was not enough memory. Run again with fewer --workers."
        return f"Unexpected {type(error).__name__}. `locvqa ask` on this input gives the details."

    def _sensitive(self) -> set[str]:
        words = list(self.identifiers)
        if self.region_file is not None:
            words.append(name_from_file(self.region_file))
        words = [word for word in words if _SHORTEST_IDENTIFIER.match(word) and not _is_harmless(word)]
        return {
            _without_accents(form) for word in words for form in (word, word.lower().translate(_SPELLED_OUT))
        }


def _without_accents(name: str) -> str:
    return "".join(
        letter for letter in unicodedata.normalize("NFD", name) if not unicodedata.combining(letter)
    )


def _is_harmless(name: str) -> bool:
    """Made of generic words and at most one known structure, as in "liver_mask"."""
    rest = " ".join(_GENERIC_WORD.sub("", concept_name(name)).split())
    return rest in ("", "left", "right") or snomed_code(rest) is not None
