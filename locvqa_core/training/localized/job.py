"""Training a localized-attention model: cache, fit, calibrate, report."""

import json
import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from locvqa_core.datasets.image_features import ImageFeatures, read_features
from locvqa_core.datasets.question_set_drawing import Drawing
from locvqa_core.datasets.question_set_writing import cached_question_set, source_content
from locvqa_core.datasets.question_sets import (
    SPLITS,
    QuestionSet,
    Record,
    Split,
    is_question_set,
    read_question_set,
)
from locvqa_core.evaluation.localized.examples import examples_of, predict, resnet_features
from locvqa_core.evaluation.localized.scoring import held_out_split, network_predictor, score_split
from locvqa_core.files import digest, write_whole
from locvqa_core.models.domain import DomainCheck
from locvqa_core.models.folder import Model
from locvqa_core.models.localized.card import LocalizedCard
from locvqa_core.models.localized.network import attention_class
from locvqa_core.models.localized.stored import describe, own_weights
from locvqa_core.training.localized.cards import calibrated, flips, untrained_card
from locvqa_core.training.localized.config import LocalizedConfig
from locvqa_core.training.localized.fit import best_epoch, fit, why_stopped
from locvqa_core.training.workspace import Workspace
from locvqa_core.transforms.whole_image import resized

CACHING_SHARES: dict[Split, float] = {"train": 0.3, "val": 0.12, "test": 0.08}  # each of the time left
FITTING_SHARE = 0.7
DOMAIN_IMAGES = 400
DOMAIN_MARGIN = 1.15  # times the validation images' 99th percentile
Records = dict[Split, Sequence[Record]]


class LocalizedJob:
    """Takes a question set, or any segmentation set, from which it draws one."""

    def __init__(self, data: Path, config: LocalizedConfig) -> None:
        self.data, self.config = data, config
        attention_class(config.architecture.attention)  # a wrong name should not wait for the cache
        self._questions = read_question_set(data) if is_question_set(data) else None
        self.content = self._questions.content if self._questions else source_content(data)

    def train(self, workspace: Workspace) -> Model:
        config, started = self.config, time.monotonic()
        questions = self._questions or cached_question_set(self.data, Drawing(), workspace.cache)
        features = resnet_features(workspace.cache, config.backbone, workspace.device.name, workspace.dtype)
        records = _affordable(questions, config, features, workspace)
        card = untrained_card(questions, records["train"], config)
        flipping = flips(records["train"], config)
        training = list(examples_of(questions, "train", records["train"], card, features, flipping))
        validation = list(examples_of(questions, "val", records["val"], card, features))
        caching_seconds = time.monotonic() - started
        domain, max_distance = _learn_domain(questions, records, card, features)
        print(f"{len(training)} training and {len(validation)} validation questions", flush=True)
        network, curve = fit(
            card, training, validation, config, workspace, workspace.budget.after(FITTING_SHARE)
        )
        network.to(workspace.device.name)
        card = calibrated(card, records["val"], predict(network, validation, workspace.dtype).numpy())
        split = held_out_split(questions)
        predictor = network_predictor(questions, card, network, features, workspace.dtype)
        facts = {
            "run": workspace.run,
            "questions": len(training),
            "flips": flipping,
            **config.model_dump(include={"seed", "batch_size", "learning_rate", "patience"}),
            "caching_seconds": round(caching_seconds, 1),
            "best_epoch": best_epoch(curve),
            "stopped_because": why_stopped(curve, config) or "the time ran out",
            "curve": curve,
        }
        figures = score_split(predictor, questions, split, records[split])
        card = card.model_copy(update={"max_distance": max_distance, "training": facts, "figures": figures})
        return Model(card, own_weights(network, domain))


def _affordable(
    questions: QuestionSet, config: LocalizedConfig, features: ImageFeatures, workspace: Workspace
) -> Records:
    """All questions, or under `--minutes` as many as there is time for. A resumed run keeps them."""
    if workspace.budget.seconds == math.inf:
        return dict(questions.splits)
    ordered = {split: _mixed(questions.splits[split]) for split in SPLITS}
    path = workspace.state / "counts.json"
    if not path.exists():
        card, counts = untrained_card(questions, ordered["train"], config), {}
        for split in SPLITS:
            flipping = split == "train" and flips(ordered["train"], config)
            deadline, least = workspace.budget.after(CACHING_SHARES[split]), _least(ordered[split])
            counts[split] = 0
            for _ in examples_of(questions, split, ordered[split], card, features, flipping):
                counts[split] += 1
                if counts[split] >= least and time.monotonic() > deadline:
                    print(f"There was time for {counts[split]} of {len(ordered[split])} {split} questions.")
                    break
        write_whole(path, json.dumps(counts).encode())
    counts = json.loads(path.read_bytes())
    return {split: ordered[split][: counts[split]] for split in SPLITS}


def _mixed(records: Sequence[Record]) -> list[Record]:
    """Image by image, in an order that makes any beginning a fair sample."""
    return sorted(records, key=lambda record: digest(record.image_name))


def _least(records: Sequence[Record]) -> int:
    """How many it takes to see two images and two answers."""
    images, answers = set(), set()
    for count, record in enumerate(records, 1):
        images.add(record.image_name)
        answers.add(record.answer)
        if min(len(images), len(answers)) > 1:
            return count
    return len(records)


def _learn_domain(
    questions: QuestionSet, records: Records, card: LocalizedCard, features: ImageFeatures
) -> tuple[DomainCheck, float]:
    """On the pictures as they are, also for the methods that crop them or draw on them."""

    def descriptors(split: Split) -> torch.Tensor:
        one_each = {record.image_name: record for record in records[split]}
        images = _mixed(list(one_each.values()))[:DOMAIN_IMAGES]
        pictures = (resized(questions.picture(split, record), card.backbone.pixels) for record in images)
        return torch.stack([describe(read_features(features.ensure(picture))) for picture in pictures])

    known = descriptors("train")
    domain = DomainCheck.fit(known.repeat(2, 1) if len(known) == 1 else known)
    return domain, round(DOMAIN_MARGIN * float(np.quantile(domain(descriptors("val")), 0.99)) + 1e-3, 3)
