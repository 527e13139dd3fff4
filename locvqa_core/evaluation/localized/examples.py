"""A split's questions as one method's network takes them, with the frozen features cached on disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from locvqa_core.datasets.image_features import ImageFeatures, read_features
from locvqa_core.datasets.question_sets import QuestionSet, Record, Split
from locvqa_core.models.localized.card import LocalizedCard, ResNet
from locvqa_core.models.localized.inputs import cells_for, picture_for, tokens_of, words_for
from locvqa_core.models.localized.network import Batch, LocalizedNetwork
from locvqa_core.models.localized.resnet import ResNetEncoder

QUESTIONS_AT_ONCE = 128
RECIPE = 1  # raise it when the encoder's code changes what a picture's features are


@dataclass(frozen=True, eq=False)
class Example:
    """`answer` is -1 if the model lacks it. `mirrored` is the same question on the flipped image."""

    features: Path
    tokens: np.ndarray
    mask: np.ndarray
    answer: int
    mirrored: "Example | None" = None


def resnet_features(folder: Path, backbone: ResNet, device: str, dtype: torch.dtype) -> ImageFeatures:
    encoder = cache(lambda: ResNetEncoder(backbone, device, dtype))
    return ImageFeatures(
        folder / "resnet", (RECIPE, backbone.model_dump_json()), lambda picture: encoder()(picture)
    )


def examples_of(
    questions: QuestionSet,
    split: Split,
    records: Sequence[Record],
    card: LocalizedCard,
    features: ImageFeatures,
    flips: bool = False,
) -> Iterator[Example]:
    """In the records' order. The backbone runs only for pictures that the cache lacks."""
    method, wording = card.architecture.method, card.wording
    paths: dict[tuple[str, int], Path] = {}
    pictures: dict[str, np.ndarray] = {}
    for record in tqdm(
        records, desc=f"Caching {split} features", unit="question", mininterval=5, leave=False
    ):
        name, example, upright = record.image_name, None, record.mask()
        answer = card.answers.index(record.answer) if record.answer in card.answers else -1
        for step in (-1, 1) if flips else (1,):
            mask = upright[:, ::step]
            if method.changes_image or (name, step) not in paths:
                if name not in pictures:
                    pictures = {name: questions.picture(split, record)}
                picture = picture_for(method, pictures[name][:, ::step], mask, card.backbone.pixels)
                paths[name, step] = features.ensure(picture)
            words = words_for(method, record.question, mask, wording.frame, wording.region_shape)
            cells = cells_for(method, mask, card.backbone.cells)
            example = Example(paths[name, step], np.array(tokens_of(words, wording)), cells, answer, example)
        assert example is not None
        yield example


def by_image(examples: Sequence[Example]) -> list[list[int]]:
    groups: dict[Path, list[int]] = {}
    for index, example in enumerate(examples):
        groups.setdefault(example.features, []).append(index)
    return list(groups.values())


def packed(groups: Sequence[Sequence[int]], size: int) -> Iterator[list[Sequence[int]]]:
    """The groups in order, in batches of `size` members; a group is cut where a batch ends."""
    batch: list[Sequence[int]] = []
    room = size
    for group in groups:
        while len(group):
            batch.append(group[:room])
            group, room = group[room:], room - len(batch[-1])
            if not room:
                yield batch
                batch, room = [], size
    if batch:
        yield batch


def collate(groups: Sequence[Sequence[Example]], dtype: torch.dtype) -> tuple[Batch, Tensor]:
    """Each group is about one image. The answers come in the order of the network's output."""
    first, shape = groups[0][0], (len(groups), max(map(len, groups)))
    tokens, masks = np.zeros((*shape, len(first.tokens)), np.int64), np.zeros((*shape, len(first.mask)), bool)
    asked = np.zeros(shape, bool)
    features = torch.empty(len(groups), *read_features(first.features).shape, dtype=dtype)
    for image, group in enumerate(groups):
        features[image] = read_features(group[0].features)
        for k, example in enumerate(group):
            tokens[image, k], masks[image, k], asked[image, k] = example.tokens, example.mask, True
    answers = torch.tensor([example.answer for group in groups for example in group])
    return Batch(features, *map(torch.from_numpy, (tokens, masks, asked))), answers


@torch.no_grad()
def predict(network: LocalizedNetwork, examples: Sequence[Example], dtype: torch.dtype) -> Tensor:
    """Logits [examples, answers], on the CPU."""
    device, was_training = network.words.weight.device, network.training
    network.eval()
    order, logits = [], []
    with torch.autocast(device.type, dtype, dtype != torch.float32):
        for groups in packed(by_image(examples), QUESTIONS_AT_ONCE):
            batch, _ = collate([[examples[index] for index in group] for group in groups], dtype)
            logits.append(network(batch.to(device)).cpu())
            order += [index for group in groups for index in group]
    network.train(was_training)
    return torch.cat(logits)[np.argsort(order)]
