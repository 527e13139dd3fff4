"""Scoring any predictor on a split, with the extra questions that test whether it agrees with itself."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from locvqa_core.datasets.image_features import ImageFeatures
from locvqa_core.datasets.question_sets import QuestionSet, Record, Split
from locvqa_core.evaluation.localized.examples import examples_of, predict, resnet_features
from locvqa_core.evaluation.localized.metrics import Prediction, agreement, predictions_of, score
from locvqa_core.evaluation.metrics import Figures
from locvqa_core.models.device import Device, training_dtype
from locvqa_core.models.folder import Model
from locvqa_core.models.localized.card import LocalizedCard
from locvqa_core.models.localized.consent import require_consent
from locvqa_core.models.localized.network import LocalizedNetwork
from locvqa_core.models.localized.stored import restore

Predictor = Callable[[Split, Sequence[Record]], Sequence[Prediction | None]]
MOST_PROBES = 300
MARGIN = 0.25  # of a region's side, added all round
SPLIT_NAMES = {"val": "validation", "test": "test"}


def score_split(
    predictor: Predictor, questions: QuestionSet, split: Split, records: Sequence[Record] | None = None
) -> Figures:
    """On `records`, which by default are all of the split's."""
    records = records or questions.splits[split]
    regions = [index for index, record in enumerate(records) if record.is_about_region and record.concept]
    # An odd step, since "yes" and "no" may alternate.
    probed = regions[:: (len(regions) // MOST_PROBES) | 1]
    wholes: dict[str | None, Record] = {
        r.concept: r for r in questions.splits["train"] if r.concept and not r.is_about_region
    }
    larger = [_concentric(records[index]) for index in probed]
    whole = [_whole(records[index], wholes.get(records[index].concept)) for index in probed]
    predictions = predictor(split, [*records, *larger, *whole])
    inner, around = [predictions[index] for index in probed], predictions[len(records) :]
    return {
        "split": SPLIT_NAMES[split],
        **score(records, predictions[: len(records)]),
        "agreement": {
            "concentric": agreement(inner, around[: len(probed)]),
            "whole image": agreement(inner, around[len(probed) :]),
        },
    }


def network_predictor(
    questions: QuestionSet,
    card: LocalizedCard,
    network: LocalizedNetwork,
    features: ImageFeatures,
    dtype: torch.dtype,
) -> Predictor:
    def predictor(split: Split, records: Sequence[Record]) -> list[Prediction]:
        examples = list(examples_of(questions, split, records, card, features))
        return predictions_of(predict(network, examples, dtype).numpy(), card.answers)

    return predictor


def model_predictor(
    model: Model[LocalizedCard], questions: QuestionSet, device: Device, cache: Path
) -> Predictor:
    require_consent(model.card)
    dtype = training_dtype(device)
    features = resnet_features(cache, model.card.backbone, device.name, dtype)
    return network_predictor(questions, model.card, restore(model, device.name)[0], features, dtype)


def held_out_split(questions: QuestionSet) -> Split:
    return "test" if questions.splits["test"] else "val"


def _concentric(record: Record) -> Record:
    (top, left), height, width = record.mask_coords
    rows, columns = max(1, round(MARGIN * height)), max(1, round(MARGIN * width))
    return record.model_copy(
        update={"mask_coords": ((top - rows, left - columns), height + 2 * rows, width + 2 * columns)}
    )


def _whole(record: Record, like: Record | None) -> Record:
    """In the set's own words for the whole image; if it has none, as a region that fills the image."""
    wording = like.model_dump(include={"question", "question_type", "mask_shape"}) if like else {}
    return record.model_copy(
        update={"mask_coords": ((0, 0), *record.mask_size), "mask_shape": "rectangle", **wording}
    )
