"""The rows of a comparison that are not the paper's: two controls, and the default model."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from locvqa_core.datasets.cases import Dataset
from locvqa_core.datasets.question_sets import QuestionSet, Record, Split
from locvqa_core.engine.glimpse_answerer import GlimpseAnswerer
from locvqa_core.errors import InputError
from locvqa_core.evaluation.localized.metrics import Prediction
from locvqa_core.evaluation.localized.scoring import Predictor
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.models.card import Card
from locvqa_core.models.folder import Model
from locvqa_core.transforms.whole_image import covered_mask

Scans = Callable[[Split, Sequence[Record]], Iterator[tuple[Scan, int]]]


def question_only(questions: QuestionSet) -> Predictor:
    """Each question's commonest answer in training."""
    counts: dict[str, Counter[str]] = {}
    for record in questions.splits["train"]:
        counts.setdefault(record.question, Counter())[record.answer] += 1

    def predict(record: Record) -> Prediction:
        seen = counts.get(record.question, Counter(["no", "yes"]))
        return Prediction(max(sorted(seen), key=seen.__getitem__), seen["yes"] / seen.total())

    return lambda split, records: [predict(record) for record in records]


def location_only(questions: QuestionSet) -> Predictor:
    """For each question, a forest that sees the region's edges and size, and never the image."""
    by_question: dict[str, list[Record]] = {}
    for record in questions.splits["train"]:
        if record.is_about_region and record.answer in ("yes", "no"):
            by_question.setdefault(record.question, []).append(record)

    def predictor(split: Split, records: Sequence[Record]) -> list[Prediction | None]:
        predictions = list(question_only(questions)(split, records))
        for text, known in by_question.items():
            rows = [row for row, record in enumerate(records) if record.question == text]
            truth = [record.answer == "yes" for record in known]
            if rows and len(set(truth)) == 2:
                forest = ExtraTreesClassifier(200, min_samples_leaf=2, random_state=0).fit(
                    _places(known), truth
                )
                for row, (_, yes) in zip(
                    rows, forest.predict_proba(_places([records[r] for r in rows])), strict=True
                ):
                    predictions[row] = Prediction.of_yes(yes)
        return predictions

    return predictor


def default_model(model: Model[Card], scans: Scans, device: str) -> Predictor:
    """It answers only "Is there X?", and here declines none of those."""
    answerer = GlimpseAnswerer(model, lambda: device)

    def predictor(split: Split, records: Sequence[Record]) -> list[Prediction | None]:
        predictions: list[Prediction | None] = [None] * len(records)
        rows = [row for row, record in enumerate(records) if record.concept in model.card.concepts]
        rows.sort(key=lambda row: records[row].image_name)
        for row, (scan, z) in zip(rows, scans(split, [records[row] for row in rows]), strict=True):
            record = records[row]
            mask = record.mask() if record.is_about_region else np.ones(record.mask_size, bool)
            region = Region.from_crop(scan, covered_mask(mask, scan.shape_zyx[1:])[None], (z, 0, 0))
            predictions[row] = Prediction.of_yes(answerer.probability(region, record.concept or ""))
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


def _places(records: Sequence[Record]) -> np.ndarray:
    corners = np.array([np.divide(record.mask_coords[0], record.mask_size) for record in records])
    sides = np.array([np.divide(record.mask_coords[1:], record.mask_size) for record in records])
    return np.hstack([corners, corners + sides / 2, corners + sides, sides])
