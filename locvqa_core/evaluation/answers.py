"""Scoring the default kind of model on a question set's yes/no questions. None is declined."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from locvqa_core.datasets.answered_images import AnsweredImage, answered_images
from locvqa_core.datasets.question_sets import read_question_set
from locvqa_core.engine.glimpse_answerer import GlimpseAnswerer
from locvqa_core.errors import InputError
from locvqa_core.evaluation.metrics import Figures, auc
from locvqa_core.models.card import Card
from locvqa_core.models.device import choose_device
from locvqa_core.models.folder import Model


def evaluate_answers(
    model: Model[Card], data: Path, *, on_validation: bool, device: str
) -> tuple[Figures, list[str]]:
    images = answered_images(read_question_set(data), "val" if on_validation else "test", model.card.concepts)
    answerer = GlimpseAnswerer(model, lambda: choose_device(device).name)
    figures = score_answers(answerer, images, "validation" if on_validation else "test")
    groups = [("all", figures), *figures["concepts"].items()]
    return figures, [
        f"{name}: AUC {each['auc']}, accuracy {each['accuracy']} on {each['questions']} questions"
        for name, each in groups
    ]


def score_answers(
    answerer: GlimpseAnswerer, images: Sequence[AnsweredImage], split: str, deadline: float = np.inf
) -> Figures:
    """As many images as there is time for, and at least one."""
    if not images:
        raise InputError(f"No {split} question asks whether something that the model knows is there.")
    rows: list[tuple[str, bool, float]] = []
    for image in tqdm(images, desc="Evaluating", unit="image", mininterval=1):
        if rows and time.monotonic() > deadline:
            break
        for record, region in zip(image.records, image.regions(), strict=True):
            concept = str(record.concept)
            rows.append((concept, record.answer == "yes", answerer.probability(region, concept)))
    concepts, truth, probabilities = map(np.array, zip(*rows, strict=True))
    by_concept = {
        name: _figures(truth[concepts == name], probabilities[concepts == name])
        for name in sorted({*concepts.tolist()})
    }
    return {"split": split, **_figures(truth, probabilities), "concepts": by_concept}


def _figures(truth: np.ndarray, probabilities: np.ndarray) -> Figures:
    area = auc(truth, probabilities)
    accuracy = round(float(np.mean((probabilities >= 0.5) == truth)), 4)
    return {"questions": len(truth), "auc": area and round(area, 4), "accuracy": accuracy}
