"""The default kind of model as a row of the comparison."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from locvqa_core.datasets.cases import Dataset
from locvqa_core.datasets.question_sets import QuestionSet, Record, Split
from locvqa_core.engine.glimpse_answerer import GlimpseAnswerer
from locvqa_core.errors import InputError
from locvqa_core.evaluation.answers import probability_of_yes
from locvqa_core.evaluation.localized.metrics import Prediction
from locvqa_core.evaluation.localized.scoring import Predictor
from locvqa_core.imaging.scan import Scan
from locvqa_core.models.card import Card
from locvqa_core.models.folder import Model

Scans = Callable[[Split, Sequence[Record]], Iterator[tuple[Scan, int]]]


def default_model(model: Model[Card], scans: Scans, device: str) -> Predictor:
    """It answers only "Is there X?", and here declines none of those."""
    answerer = GlimpseAnswerer(model, lambda: device)

    def predictor(split: Split, records: Sequence[Record]) -> list[Prediction | None]:
        predictions: list[Prediction | None] = [None] * len(records)
        rows = [row for row, record in enumerate(records) if record.concept in model.card.concepts]
        rows.sort(key=lambda row: records[row].image_name)
        for row, (scan, z) in zip(rows, scans(split, [records[row] for row in rows]), strict=True):
            predictions[row] = Prediction.of_yes(probability_of_yes(answerer, records[row], scan, z))
        return predictions

    return predictor


def scans_of(questions: QuestionSet, source: Dataset | None) -> Scans:
    """For each record, the scan that its picture was cut from and the slice; without one, the picture."""
    cases = {case.content: case for case in source.training + source.test} if source else {}

    def read(split: Split, record: Record) -> Scan:
        if source and record.case:
            if record.case not in cases:
                raise InputError(
                    "The labelled scans have changed since the questions were drawn. Choose another --out."
                )
            return cases[record.case].read((questions.about.pictures.plane,)).scan
        return questions.scan(split, record)

    def scans(split: Split, records: Sequence[Record]) -> Iterator[tuple[Scan, int]]:
        for _, group in groupby(records, lambda record: (source and record.case) or record.image_name):
            same = list(group)
            scan = read(split, same[0])
            yield from ((scan, (record.slice or 0) if source else 0) for record in same)

    return scans
