"""Putting the protocol's questions to an engine, as a user would."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from locvqa_core.datasets.labelled import LabelledScan
from locvqa_core.datasets.region_questions import Kind, RegionQuestion, draw_questions
from locvqa_core.engine.answer import Answer, Status
from locvqa_core.engine.engine import Engine
from locvqa_core.errors import InputError
from locvqa_core.evaluation.controls import LocationAtlas
from locvqa_core.questions.vocabulary import without_side
from locvqa_core.reports.overlay import overlay_png

OUTCOME = np.dtype(
    [
        ("patient", int),
        ("kind", "U12"),
        ("concept", int),
        ("truth", bool),
        ("is_own", bool),  # the region is this very structure's segment
        ("probability", float),  # a half where declined
        ("answered", bool),
        ("declined", bool),
        ("called_it", "U3"),  # the answered reply to "Is this X?", on organ-shaped regions
        ("location", float),
        ("side_mm", float),
    ]
)


@dataclass(frozen=True)
class Mistake:
    badness: float
    caption: str
    png: bytes = field(repr=False)


@dataclass(frozen=True)
class Results:
    """`named` holds, for each true segment, whether "What is in this region?" named it first."""

    concepts: tuple[str, ...]
    outcomes: np.ndarray
    named: list[bool]
    mistakes: list[Mistake]


def run_protocol(
    engine: Engine,
    scans: Iterable[tuple[str, LabelledScan]],
    concepts: Sequence[str],
    asked: Sequence[str],
    atlas: LocationAtlas,
    *,
    seed: int = 0,
    pictures: int = 0,
) -> Results:
    """`scans` come with their patients and are labelled with `concepts`; the model knows `asked`."""
    by_scan, named = [np.zeros(0, OUTCOME)], []
    mistakes: list[Mistake] = []
    patients: dict[str, int] = {}
    for number, (patient, labelled) in enumerate(scans):
        rows = []
        wrong: list[tuple[float, RegionQuestion, Answer]] = []
        for question in draw_questions(labelled, seed + number):
            name = concepts[question.concept]
            if name not in asked:
                continue
            answer = engine.ask(labelled.scan, question.region, f"Is there {name} in this region?")
            row = _outcome(patients.setdefault(patient, len(patients)), question, answer, atlas)
            rows.append(row)
            if question.kind is Kind.ORGAN:
                identity = engine.ask(labelled.scan, question.region, f"Is this {name}?")
                row["called_it"] = identity.text if identity.status is Status.ANSWERED else ""
            if row["is_own"]:
                contents = engine.ask(labelled.scan, question.region, "What is in this region?")
                named.append((contents.text or "").startswith(f"{_as_named(name, labelled)} ("))
            if row["answered"] and (answer.text == "yes") != question.truth:
                # A miss of much of a region is worse than a miss of one pixel.
                wrong.append((abs(row["probability"] - 0.5) + question.share, question, answer))
        for badness, question, answer in sorted(wrong, key=lambda each: -each[0])[:pictures]:
            if len(mistakes) == pictures and badness <= mistakes[-1].badness:
                break
            caption = f"{question.kind} region; truly {question.share:.1%} {concepts[question.concept]}"
            mistakes.append(Mistake(badness, caption, overlay_png(labelled.scan, question.region, answer)))
            mistakes = sorted(mistakes, key=lambda mistake: -mistake.badness)[:pictures]
        by_scan.append(np.array(rows, OUTCOME))
        engine.forget()
    if not any(map(len, by_scan)):
        raise InputError(
            "The labels of these patients give no question to ask. Check that they are not empty."
        )
    return Results(tuple(concepts), np.concatenate(by_scan), named, mistakes)


def _as_named(concept: str, labelled: LabelledScan) -> str:
    return without_side(concept) if labelled.scan.affine is None else concept


def _outcome(patient: int, question: RegionQuestion, answer: Answer, atlas: LocationAtlas) -> np.ndarray:
    region = question.region
    spacing_x, spacing_y, _ = region.scan.spacing_mm
    values = (
        patient,
        question.kind,
        question.concept,
        question.truth,
        question.is_own,
        0.5 if answer.probability is None else answer.probability,
        answer.status is Status.ANSWERED,
        answer.status is Status.DECLINED,
        "",
        atlas.score(question),
        np.sqrt(region.crop[0].size * (spacing_x or np.nan) * (spacing_y or np.nan)),
    )
    return np.array(values, OUTCOME)
