"""The paper's figures, and the agreement that it leaves open. Every question is scored; none is declined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from sklearn.metrics import average_precision_score

from locvqa_core.datasets.question_sets import Record
from locvqa_core.evaluation.metrics import Figures, auc
from locvqa_core.models.localized.card import YES_NO

OVERALL = "overall"


@dataclass(frozen=True)
class Prediction:
    """`yes` ranks yes/no questions; for a model it is the probability of "yes" rather than "no"."""

    answer: str
    yes: float

    @classmethod
    def of_yes(cls, probability: float) -> "Prediction":
        return cls("yes" if probability >= 0.5 else "no", float(probability))


def predictions_of(logits: np.ndarray, answers: Sequence[str]) -> list[Prediction]:
    """Equation 1."""
    likeliest = logits.argmax(axis=1)
    return [
        Prediction(answers[best], p)
        for best, p in zip(likeliest, _yes(logits, answers).tolist(), strict=True)
    ]


def yes_no_auc(logits: np.ndarray, truth: np.ndarray, answers: Sequence[str]) -> float | None:
    said = np.array(answers)[truth]
    is_yes_no = np.isin(said, YES_NO)
    value = auc(said[is_yes_no] == "yes", _yes(logits, answers)[is_yes_no])
    return value and round(value, 4)


def score(records: Sequence[Record], predictions: Sequence[Prediction | None]) -> Figures:
    """Accuracy by question type; AUC and AP of the region questions, by object.

    A type that a model has no way to answer (None) gets no figure, and then nor does the whole.
    """
    pairs = list(zip(records, predictions, strict=True))
    types: dict[str, list[bool | None]] = {OVERALL: []}
    objects: dict[str, list[tuple[bool, float | None]]] = {OVERALL: []}
    for record, said in pairs:
        for name in (OVERALL, record.question_type):
            types.setdefault(name, []).append(said.answer == record.answer if said else None)
        if record.is_about_region and record.answer in YES_NO:
            for name in (OVERALL, record.concept or record.question_object):
                objects.setdefault(name, []).append((record.answer == "yes", said.yes if said else None))
    ranked = {name: _ranking(each) for name, each in objects.items()}
    return {
        "questions": {name: len(right) for name, right in types.items()},
        "accuracy": {
            n: None if None in right else round(sum(map(bool, right)) / len(right), 4)
            for n, right in types.items()
        },
        "auc": {name: figures[0] for name, figures in ranked.items()},
        "ap": {name: figures[1] for name, figures in ranked.items()},
    }


def agreement(inner: Sequence[Prediction | None], outer: Sequence[Prediction | None]) -> float | None:
    """Of the regions that got "yes", the share where a region that holds them got it too, as it must."""
    held = [
        around.answer == "yes"
        for said, around in zip(inner, outer, strict=True)
        if said and around and said.answer == "yes"
    ]
    return round(sum(held) / len(held), 4) if held else None


def over_seeds(runs: Sequence[Figures]) -> dict[str, dict[str, dict[str, Any]]]:
    """Each figure's mean and sample deviation. One seed has no deviation."""
    return {
        group: {name: _spread([run[group][name] for run in runs]) for name in figures}
        for group, figures in runs[0].items()
        if isinstance(figures, Mapping) and group != "questions"
    }


def _spread(values: Sequence[float | None]) -> dict[str, Any]:
    known = [value for value in values if value is not None]
    return {
        "mean": round(float(np.mean(known)), 4) if known else None,
        "deviation": round(float(np.std(known, ddof=1)), 4) if len(known) > 1 else None,
    }


def _ranking(pairs: Sequence[tuple[bool, float | None]]) -> tuple[float | None, float | None]:
    truth, scores = np.array(pairs, float).reshape(-1, 2).T
    if np.isnan(scores).any() or (area := auc(truth, scores)) is None:
        return None, None
    return round(area, 4), round(float(average_precision_score(truth, scores)), 4)


def _yes(logits: np.ndarray, answers: Sequence[str]) -> np.ndarray:
    no, yes = (logits[:, answers.index(a)] if a in answers else np.full(len(logits), -1e4) for a in YES_NO)
    return special.expit((yes - no).astype(float))
