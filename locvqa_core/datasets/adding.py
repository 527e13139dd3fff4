"""Collecting labelled scans in a training folder, under names that say nothing of the patient."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from locvqa_core.datasets.notes import NOTES, CaseNotes, Notes, read_notes
from locvqa_core.errors import InputError
from locvqa_core.files import digest, sole_writer, write_whole
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.questions.vocabulary import concept_name

SALT = ".salt"
_UNNAMED = re.compile(r"(segment|region)? ?[\d ]*")


def add_case(
    folder: Path,
    scan: Scan,
    regions: Sequence[Region],
    *,
    absent: Sequence[str] = (),
    patient: str | None = None,
    some_slices_only: bool = False,
) -> int:
    """Gives the number of scans in the folder. Adding a scan again replaces only the findings named now.

    Args:
        absent: The names of findings that the scan is known to lack.
        patient: Any text that is the same for all of a patient's scans. Only a salted code of it is kept.
    """
    from locvqa_core.io.writing import write_scan, write_segment  # SimpleITK is slow to import

    drawn, lacking = _by_concept(regions), {_concept(name) for name in absent}
    lacking -= drawn.keys()
    if not drawn and not lacking:
        raise InputError("There is nothing to add. Draw a segment, or mark an empty one as absent.")
    _require_ours(folder)
    case = folder / f"case-{_fingerprint(scan)}"
    with sole_writer(folder, folder / ".lock"):
        notes = read_notes(folder)
        if notes.modality and scan.modality not in (None, notes.modality):
            raise InputError(
                f"The folder holds {notes.modality}, and this is {scan.modality}. Choose another."
            )
        name = f"{case.name}/image"
        earlier = notes.cases.get(name, CaseNotes())
        files = {concept: case / f"{digest(concept)[:8]}.seg.nrrd" for concept in [*drawn, *lacking]}
        keeps_others = bool(set(case.glob("[!.]*.seg.nrrd")) - set(files.values()))
        changes = {
            "patient": _patient_code(folder, patient) if patient else earlier.patient,
            "absent": tuple(sorted({*earlier.absent, *lacking} - drawn.keys())),
            "slices": "drawn" if some_slices_only else earlier.slices if keeps_others else None,
        }
        cases = {**notes.cases, name: earlier.model_copy(update=changes)}
        # The notes go first: labels without them would pass for complete on every slice.
        _write_notes(
            folder, notes.model_copy(update={"cases": cases, "modality": notes.modality or scan.modality})
        )
        write_scan(scan, case)
        for concept, path in files.items():
            if concept in drawn:
                write_segment(drawn[concept], path)
            else:
                path.unlink(missing_ok=True)
    return len(cases)


def _concept(name: str) -> str:
    concept = concept_name(name)
    if _UNNAMED.fullmatch(concept):
        raise InputError(f"'{name}' does not say what the segment shows. Rename it, the same in every scan.")
    return concept


def _by_concept(regions: Sequence[Region]) -> dict[str, Region]:
    merged: dict[str, Region] = {}
    for region in regions:
        concept = _concept(region.name)
        joined = (
            Region.from_mask(region.scan, region.mask | merged[concept].mask) if concept in merged else region
        )
        merged[concept] = replace(joined, name=concept)
    return merged


def _require_ours(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not (folder / SALT).exists():
        if any(folder.glob("[!.]*")):
            raise InputError(
                "The training folder holds other files. Choose an empty one, or one filled here."
            )
        write_whole(folder / SALT, secrets.token_bytes(16))


def _fingerprint(scan: Scan) -> str:
    return hashlib.sha256(np.ascontiguousarray(scan.array).data).hexdigest()[:12]


def _patient_code(folder: Path, patient: str) -> str:
    """Slow to compute, since patient numbers are few enough to try them all."""
    key = " ".join(patient.split()).casefold().encode(errors="replace")
    return hashlib.pbkdf2_hmac("sha256", key, (folder / SALT).read_bytes(), 200_000).hex()[:16]


def _write_notes(folder: Path, notes: Notes) -> None:
    write_whole(folder / NOTES, notes.model_dump_json(indent=1, exclude_defaults=True).encode())
