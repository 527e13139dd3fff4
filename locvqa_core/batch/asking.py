"""What a worker does with one job. Whatever goes wrong with an input becomes a row."""

import logging
import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, Any

from locvqa_core.batch.jobs import Job, Request, Result, Settings
from locvqa_core.batch.masks import is_label_map
from locvqa_core.batch.privacy import HIDDEN, Redactor, patient_identifiers
from locvqa_core.engine.answer import Answer, Status
from locvqa_core.engine.engine import Engine, load
from locvqa_core.engine.glimpses import Glimpses
from locvqa_core.errors import InputError
from locvqa_core.files import digest
from locvqa_core.imaging.region import Region
from locvqa_core.io.dicom.reader import open_stack
from locvqa_core.io.failures import quiet
from locvqa_core.io.regions import read_segments
from locvqa_core.io.scans import read_scan
from locvqa_core.io.segments import Segment
from locvqa_core.reports.segments import REGION_PLACEHOLDER, fill_in_region, pick_segments
from locvqa_core.reports.tables import ERROR, SKIPPED, Row
from locvqa_core.reports.wording import answer_fields

if TYPE_CHECKING:
    from locvqa_core.reports.dicom_sr import Finding

_LABEL_MAP = "A label map, not a scan. Pair it with its scan in a manifest."
_NO_REGION = "{region} stands for a segment's name, but no region file is paired with this scan."
_HIDDEN_NAME = "The segment's name may identify the patient. Name the segment or mask after its structure."
_ENCLOSES_NOTHING = re.compile(r"' is empty|encloses? nothing")

# An engine serves one thread, and a Dask worker may have several.
_thread = threading.local()


def run_job(settings: Settings, job: Job) -> Result:
    engine = _engine(settings)
    # pydicom's warnings and log quote the values that it dislikes, a patient's name among them.
    logging.getLogger("pydicom").setLevel(logging.CRITICAL)
    try:
        with quiet():
            return _OpenScan(engine, settings, job).run()
    except Exception as error:
        return Result([(job.row(reason=Redactor().reason(error)), None)])
    finally:
        engine.forget()


def _engine(settings: Settings) -> Engine:
    wanted = (settings.model, settings.device, settings.engine_fingerprint)
    if getattr(_thread, "wanted", None) != wanted:
        engine = load(settings.model, settings.device)
        if engine.fingerprint != settings.engine_fingerprint:
            raise InputError(
                "A worker has another model, synonyms file or LocVQA version. Make them the same."
            )
        _thread.engine, _thread.wanted = engine, wanted
    return _thread.engine


class _OpenScan:
    """One open scan, and the rows and findings gathered about it."""

    def __init__(self, engine: Engine, settings: Settings, job: Job) -> None:
        self._engine, self._settings, self._job = engine, settings, job
        self._scan = (
            open_stack(job.series, job.series.stacks[0]) if job.series else read_scan(job.scan.paths[0])
        )
        self._rows: list[tuple[Row, bytes | None]] = []
        self._findings: list[Finding] = []

    def run(self) -> Result:
        if self._job.may_be_label_map and is_label_map(self._scan):
            return Result([(self._job.row(status=SKIPPED, reason=_LABEL_MAP), None)])
        for request in self._job.requests:
            if request.region_file is None:
                self._ask_about(None, request)
                continue
            path = request.region_file.paths[0]
            images = [self._job.stack.slices[0].path] if self._job.stack else []
            redactor = Redactor(region_file=path)
            try:
                redactor = Redactor(patient_identifiers(*images, path), path)
                segments = pick_segments(read_segments(path, self._scan), request.segment)
            except Exception as error:
                self._add(request, reason=redactor.reason(error))
                continue
            for region in self._usable(segments, request, redactor):
                self._ask_about(region, request)
        return Result(self._rows, self._dicom_files())

    def _usable(self, segments: list[Segment], request: Request, redactor: Redactor) -> Iterator[Region]:
        """Planning systems leave empty structures and points beside the real ones: those are no errors."""
        has_regions = any(isinstance(segment, Region) for segment in segments)
        patterns = [pattern.casefold() for pattern in self._settings.segment_patterns or ["*"]]
        wanted = [each for each in segments if any(map(partial(fnmatchcase, each.name.casefold()), patterns))]
        if not wanted:
            self._add(request, status=SKIPPED, reason="No segment of the region file matches --segment.")
        for segment in wanted:
            name = redactor.name(segment.name)
            if isinstance(segment, Region):
                yield replace(segment, name=name)
            else:
                status = SKIPPED if has_regions and _ENCLOSES_NOTHING.search(segment.reason) else ERROR
                self._add(request, region=name, status=status, reason=redactor.message(segment.reason))

    def _ask_about(self, region: Region | None, request: Request) -> None:
        name = region.name if region else "whole scan"
        answers: list[Answer] = []
        for question in request.questions:
            try:
                answer = self._answer(region, question)
                # Answers without a glimpse would only repeat the region's picture.
                picture = self._picture(region, answer) if answer.glimpses or not answers else None
            except Exception as error:
                self._add(request, region=name, question=question, reason=Redactor().reason(error))
            else:
                self._add(request, picture, region=name, **answer_fields(answer))
                answers.append(replace(answer, glimpses=Glimpses()))
        if answers and self._settings.dicom:
            self._findings.append((region, answers))

    def _answer(self, region: Region | None, question: str) -> Answer:
        if REGION_PLACEHOLDER.search(question) and (region is None or HIDDEN in region.name):
            return Answer(question, Status.DECLINED, reason=_HIDDEN_NAME if region else _NO_REGION)
        return self._engine.ask(self._scan, region, fill_in_region(question, region.name if region else None))

    def _picture(self, region: Region | None, answer: Answer) -> bytes | None:
        if not self._settings.html or self._may_show_text():
            return None
        from locvqa_core.reports.html import as_jpeg
        from locvqa_core.reports.overlay import overlay_png

        return as_jpeg(overlay_png(self._scan, region, answer))

    def _may_show_text(self) -> bool:
        """A file with no header to say so may be a converted X-ray or ultrasound, unless it is a volume."""
        if self._job.stack:
            return self._job.stack.kind.may_show_text
        return self._scan.is_picture or self._scan.affine is None or min(self._scan.shape_zyx) == 1

    def _dicom_files(self) -> dict[str, bytes]:
        stack = self._job.stack
        if stack is None or not self._findings:
            return {}
        from locvqa_core.reports.dicom_sr import dicom_files

        try:
            files = dicom_files(stack, self._findings)
        except Exception as error:
            reason = (
                f"No SR or SEG could be written ({type(error).__name__}): the series' headers lack or break "
                "something that they need, or its frames have no position. The answers stand."
            )
            self._add(Request(()), reason=reason)
            return {}
        is_plain_uid = re.fullmatch(r"\d[\d.]{1,62}\d(:\w+)*", stack.id)
        folder = stack.id.replace(":", "-") if is_plain_uid else digest(stack.id)
        return {f"{folder}/{name}": content for name, content in files.items()}

    def _add(self, request: Request, picture: bytes | None = None, **fields: Any) -> None:
        notes = [*self._scan.notes, request.note]
        if self._job.series and self._job.series.ambiguity:
            notes.append(f"This covers one stack of a series that has {self._job.series.ambiguity}.")
        if self._settings.html and self._may_show_text():
            notes.append("No overlay: the image may hold burned-in text.")
        source = request.region_file.name if request.region_file else None
        row = self._job.row(region_source=source, notes=" ".join(filter(None, notes)) or None, **fields)
        self._rows.append((row, picture))
