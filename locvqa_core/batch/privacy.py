"""Keeping the names of patients, files and folders out of rows."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from locvqa_core.batch.jobs import Input
from locvqa_core.errors import InputError
from locvqa_core.io.dicom.files import read_dataset
from locvqa_core.io.dicom.records import Stack
from locvqa_core.io.failures import FileError, reading
from locvqa_core.io.segments import name_from_file
from locvqa_core.questions.vocabulary import concept_name, snomed_code

HIDDEN = "[hidden]"
_GENERIC_WORD = re.compile(
    r"\b(tumou?r|lesion|nodule|mass|cyst|mask|labels?|seg|segment|segmentation|region|roi|[gcp]tv|body)"
    r"( ?\d{1,3})?\b"
)
_SHORTEST_IDENTIFIER = 3


def coded(path: Path, folder: Path) -> Input:
    """A stable code for a file with no UID. Its content goes in, so that guessing names does not undo it."""
    code = hashlib.sha256(os.fsencode(path.relative_to(folder) if path.is_relative_to(folder) else path))
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                code.update(file.read(2**16))
    return Input(f"file-{code.hexdigest()[:12]}", (path,))


def patient_identifiers(stack: Stack | None) -> tuple[str, ...]:
    """The parts of the patient's name, the ID and the birth date."""
    if stack is None:
        return ()
    with reading(stack.slices[0].path, "DICOM"):
        header = read_dataset(stack.slices[0].path, stop_before_pixels=True)
        name, *others = (
            str(header.get(key) or "") for key in ("PatientName", "PatientID", "PatientBirthDate")
        )
    return (*others, *re.split(r"[\^=\s,]+", name))


@dataclass(frozen=True)
class Redactor:
    """Segment names are free text, and a mask with no names of its own is named after its file."""

    identifiers: tuple[str, ...] = ()
    region_file: Path | None = None

    def name(self, name: str) -> str:
        if _is_harmless(name):
            return name
        for identifier in sorted(self._sensitive(), key=len, reverse=True):
            whole_word = rf"(?<![^\W\d_]){re.escape(identifier)}(?![^\W\d_])"
            name = re.sub(whole_word, HIDDEN, name, flags=re.IGNORECASE)
        return name

    def message(self, text: str) -> str:
        """Messages quote the segment names that they mention."""
        return re.sub(r"(?<!\w)'.+?'(?!\w)", lambda quoted: f"'{self.name(quoted[0][1:-1])}'", text)

    def reason(self, error: Exception) -> str:
        """Only our own messages are known to hold no path or patient data."""
        if isinstance(error, InputError):
            return self.message(error.cause if isinstance(error, FileError) else str(error))
        if isinstance(error, MemoryError):
            return "There was not enough memory. Run again with fewer --workers."
        return f"Unexpected {type(error).__name__}. `locvqa ask` on this input gives the details."

    def _sensitive(self) -> list[str]:
        words = list(self.identifiers)
        if self.region_file is not None:
            words.append(name_from_file(self.region_file))
        return [word for word in words if len(word) >= _SHORTEST_IDENTIFIER and not _is_harmless(word)]


def _is_harmless(name: str) -> bool:
    """Made of generic words and at most one known structure, as in "liver_mask"."""
    rest = " ".join(_GENERIC_WORD.sub("", concept_name(name)).split())
    return rest in ("", "left", "right") or snomed_code(rest) is not None
