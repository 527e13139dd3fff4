"""What can be answered of a question set without looking at the image."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from locvqa_core.datasets.question_sets import QuestionSet, Record, Split
from locvqa_core.evaluation.localized.metrics import Prediction
from locvqa_core.evaluation.localized.scoring import Predictor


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


def _places(records: Sequence[Record]) -> np.ndarray:
    corners = np.array([np.divide(record.mask_coords[0], record.mask_size) for record in records])
    sides = np.array([np.divide(record.mask_coords[1:], record.mask_size) for record in records])
    return np.hstack([corners, corners + sides / 2, corners + sides, sides])
