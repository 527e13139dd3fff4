"""Answers as a DICOM Structured Report (TID 1500) that refers to a SEG of the regions."""

import uuid
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from locvqa_core.engine.answer import Answer, Status
from locvqa_core.files import digest
from locvqa_core.imaging.measurements import Quantity
from locvqa_core.imaging.region import Region
from locvqa_core.io.dicom.records import Stack
from locvqa_core.questions.parser import Parser
from locvqa_core.reports.dicom_seg import segmentations
from locvqa_core.reports.dicom_sources import (
    SOFTWARE,
    file_bytes,
    long_string,
    new_series,
    one_line,
    source_headers,
)
from locvqa_core.reports.wording import RESEARCH_ONLY, headline

Finding = tuple[Region | None, Sequence[Answer]]

_SCHEME = "99LOCVQA"
_DEVICE_UID = f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, SOFTWARE).int}"
_SIZES = {
    Quantity.VOLUME: codes.SCT.Volume,
    Quantity.AREA: codes.SCT.Area,
    Quantity.LONG_AXIS: codes.SCT.LongAxis,
    Quantity.SHORT_AXIS: codes.SCT.ShortAxis,
    Quantity.DIAMETER_3D: codes.SCT.Diameter,
}
_STATISTICS = {
    Quantity.MEAN: codes.SCT.Mean,
    Quantity.STANDARD_DEVIATION: codes.SCT.StandardDeviation,
    Quantity.MINIMUM: codes.SCT.Minimum,
    Quantity.MAXIMUM: codes.SCT.Maximum,
}
_UCUM = {"mL": "ml", "mm": "mm", "mm²": "mm2", "HU": "[hnsf'U]", "Bq/mL": "Bq/ml", "%": "%"}


def dicom_files(stack: Stack, findings: Sequence[Finding]) -> dict[str, bytes]:
    """sr.dcm and, if there are regions, seg.dcm (seg-2.dcm and so on). They carry the patient's identity."""
    headers = source_headers(stack)
    segs = list(segmentations([region for region, _ in findings if region], stack, headers))
    segments = ((seg, segment) for seg in segs for segment in seg.SegmentSequence)
    groups = [
        _region_group(*next(segments), stack, answers)
        if region
        else _scan_group([*headers.values()], answers)
        for region, answers in findings
    ]
    device = hd.sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, SOFTWARE)
    observer = hd.sr.ObservationContext(
        observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
    )
    report = hd.sr.Comprehensive3DSR(
        evidence=[*headers.values(), *segs],
        content=hd.sr.MeasurementReport(observer, codes.cid100.ImagingProcedure, groups),
        is_complete=True,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(_SCHEME, f"{SOFTWARE} questions")],
        **new_series(9902, f"{SOFTWARE} answers (research only)"),
    )
    files = {f"seg-{n}.dcm" if n > 1 else "seg.dcm": file_bytes(seg) for n, seg in enumerate(segs, 1)}
    return {**files, "sr.dcm": file_bytes(report)}


def _region_group(seg: Dataset, segment: Dataset, stack: Stack, answers: Sequence[Answer]) -> Any:
    group = hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(segment.TrackingUID, segment.TrackingID),
        referenced_segment=hd.sr.ReferencedSegment(
            seg.SOPClassUID,
            seg.SOPInstanceUID,
            segment.SegmentNumber,
            source_series=hd.sr.SourceSeriesForSegmentation(stack.series_uid),
        ),
        **_content(answers),
    )
    return _with_comments(group, answers)


def _scan_group(images: Sequence[Dataset], answers: Sequence[Answer]) -> Any:
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(generate_uid(None), "whole scan"),
        source_images=[hd.sr.SourceImageForMeasurementGroup.from_source_image(image) for image in images],
        **_content(answers),
    )
    return _with_comments(group, answers)


def _content(answers: Sequence[Answer]) -> dict[str, Any]:
    measurements, evaluations = [], []
    for answer in answers:
        question = answer.understood_as or answer.question
        if answer.value is not None and answer.status == Status.ANSWERED:
            measurements.append(_measurement(answer, answer.value))
        else:
            evaluations.append(hd.sr.QualitativeEvaluation(_own_code(question), _verdict(answer)))
        if answer.probability is not None:
            of = "yes" if answer.text in ("yes", "no") else "answer"
            model = hd.sr.AlgorithmIdentification(f"{SOFTWARE} {answer.model}", version("locvqa"))
            name, probability = _own_code(f"P({of}): {question}"), round(float(answer.probability), 6)
            measurements.append(hd.sr.Measurement(name, probability, _unit(None), algorithm_id=model))
    return {"measurements": measurements or None, "qualitative_evaluations": evaluations or None}


def _verdict(answer: Answer) -> Code:
    """Software that reads only codes must never take an unsure or declined answer for a firm one."""
    if answer.status != Status.ANSWERED or answer.text is None:
        return codes.SCT.Undetermined
    return {"yes": codes.SCT.Yes, "no": codes.SCT.No}.get(answer.text) or _own_code(answer.text)


def _measurement(answer: Answer, value: float) -> hd.sr.Measurement:
    name, derivation = _own_code(answer.understood_as or answer.question), None
    query = Parser(()).parse(answer.question) if answer.model is None else None
    # "How big?" may be a volume or an area, and "in this scan" is no measurement of the segment.
    if query and not query.any_size and query.scope == "region":
        if query.quantity in _SIZES:
            name = _SIZES[query.quantity]
        elif query.quantity in _STATISTICS and answer.unit == "HU":
            name, derivation = codes.DCM.AttenuationCoefficient, _STATISTICS[query.quantity]
    return hd.sr.Measurement(name, float(value), _unit(answer.unit), derivation=derivation)


def _unit(unit: str | None) -> Code:
    if unit is None:
        return Code("1", "UCUM", "no units")
    return Code(_UCUM[unit], "UCUM", unit) if unit in _UCUM else _own_code(unit)


def _own_code(meaning: str) -> Code:
    return Code(digest(meaning)[:16], _SCHEME, long_string(meaning))


def _with_comments(group: Any, answers: Sequence[Answer]) -> Any:
    """A code's meaning holds 64 bytes, so each answer also stands in full, with its reason and limits."""
    for answer in answers:
        parts = [answer.question, f"{headline(answer)}.", answer.reason, answer.detail, RESEARCH_ONLY]
        text = one_line(" ".join(filter(None, parts)))
        comment = hd.sr.TextContentItem(codes.DCM.Comment, text, hd.sr.RelationshipTypeValues.CONTAINS)
        group[0].ContentSequence.append(comment)
    return group
