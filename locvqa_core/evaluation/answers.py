"""Scoring the default kind of model on a question set's yes/no questions. None is declined."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from locvqa_core.datasets.answered_images import AnsweredImage, answered_images
from locvqa_core.datasets.question_set_pictures import read_picture_scan
from locvqa_core.datasets.question_sets import Record, read_question_set
from locvqa_core.engine.glimpse_answerer import GlimpseAnswerer
from locvqa_core.errors import InputError
from locvqa_core.evaluation.metrics import Figures, auc
from locvqa_core.evaluation.tables import Table, tables
from locvqa_core.imaging.scan import Scan
from locvqa_core.models.card import Card
from locvqa_core.models.device import choose_device
from locvqa_core.models.folder import Model


def evaluate_answers(
    model: Model[Card], data: Path, *, on_validation: bool, device: str
) -> tuple[Figures, list[Table]]:
    images = answered_images(read_question_set(data), "val" if on_validation else "test", model.card.concepts)
    answerer = GlimpseAnswerer(model, lambda: choose_device(device).name)
    figures = score_answers(answerer, images, "validation" if on_validation else "test")
    return figures, tables(figures)


def probability_of_yes(answerer: GlimpseAnswerer, record: Record, scan: Scan, z: int = 0) -> float:
    """`record` asks for one of the model's concepts on slice `z`."""
    return answerer.probability(record.region_on(scan, z), str(record.concept))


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
        scan = read_picture_scan(image.path)
        rows += [
            (str(record.concept), record.answer == "yes", probability_of_yes(answerer, record, scan))
            for record in image.records
        ]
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
