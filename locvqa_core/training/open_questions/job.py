"""Training a model of open questions: cache, fit, calibrate, report."""

from collections.abc import Sequence
from pathlib import Path

import torch

from locvqa_core.datasets.image_features import read_features
from locvqa_core.datasets.open_questions.collection import read_items
from locvqa_core.datasets.open_questions.glove import read_glove
from locvqa_core.datasets.open_questions.items import Item, Split
from locvqa_core.errors import InputError
from locvqa_core.evaluation.open_questions.figures import outcomes_of, score
from locvqa_core.evaluation.open_questions.seeing import Cached, PictureCache
from locvqa_core.files import digest, sha256_of
from locvqa_core.models.folder import Model
from locvqa_core.models.open_questions.batch import Sight
from locvqa_core.models.open_questions.card import Faithful, OpenCard
from locvqa_core.models.open_questions.faithful import FaithfulNetwork
from locvqa_core.models.open_questions.guards import Guards
from locvqa_core.models.open_questions.network import Head, OpenNetwork, new_head, see
from locvqa_core.models.open_questions.wording import answer_words, question_key
from locvqa_core.training.budget import CACHING_SHARE
from locvqa_core.training.open_questions.calibrate import calibrated
from locvqa_core.training.open_questions.config import OpenConfig
from locvqa_core.training.open_questions.fit import fit
from locvqa_core.training.open_questions.gathering import gather, more_views, shuffled, until
from locvqa_core.training.open_questions.lessons import Views, lessons_of
from locvqa_core.training.open_questions.vocabulary import spellings, untrained_card
from locvqa_core.training.workspace import Workspace

ADAPTING_PICTURES = 320
CHECKING_SECONDS_PER_PICTURE = 0.15
GLOVE_SPREAD = 0.4  # about that of GloVe's own numbers


class OpenJob:
    def __init__(self, data: Path, config: OpenConfig) -> None:
        self.config = config
        self.items = read_items(data)
        self.answered = [item for item in self.items if item.answers and answer_words(item.answers[0])]
        for split in (Split.TRAINING, Split.VALIDATION):
            if not any(item.split is split for item in self.answered):
                raise InputError(f"{data} has no {split} questions. Add that part of the set.")
        if config.glove and not isinstance(config.design, Faithful):
            raise InputError("Only the faithful design takes word vectors. Remove 'glove' from the config.")
        if config.glove and not config.glove.is_file():
            raise InputError(f"The word vectors {config.glove} are not there. Correct 'glove' in the config.")
        self.content = _content(self.items), config.glove and sha256_of(config.glove)

    def train(self, workspace: Workspace) -> Model:
        config, budget, device = self.config, workspace.budget, workspace.device.name
        cache = PictureCache(workspace.cache, config.design, device, workspace.dtype)
        record, deadline = workspace.state / "pictures.json", budget.after(CACHING_SHARE)
        pictures = gather(self.answered, self.items, cache, config.seed, deadline, record)
        views = more_views(pictures.training, cache, config.views, deadline)
        card = untrained_card([item for each in pictures.training for item in each.items], config)
        torch.manual_seed(config.seed)
        head = new_head(card).to(device)
        facts = self._prepare(head, pictures.training)
        lessons = _lessons(card, head, pictures.training, views, workspace)
        sights = [each[0][0][0].sight for each in lessons]
        guards = _fit_guards(card, head, sights, pictures.training)
        if not isinstance(head, FaithfulNetwork):
            head.remember(sights, [[text for asked, text in each[0] if not asked.focus] for each in lessons])
        tests = shuffled(self.answered, [Split.TEST], config.seed)
        deadline = budget.fitting_deadline(
            CHECKING_SECONDS_PER_PICTURE * (len(pictures.validation) + len(tests))
        )
        facts |= fit(head, lessons, config, workspace, deadline)

        weights = OpenNetwork(card, head, guards, device).weights()
        network = OpenNetwork.load(card, weights, device, workspace.dtype)  # as rounded for the file
        validation = list(outcomes_of(network, until(budget.after(0.6), pictures.validation)))
        tested = list(outcomes_of(network, until(budget.after(0.8), map(cache.ensure, tests))))
        figures = {
            "split": "test" if tested else "validation",
            "sets": score(tested or validation, self.items),
        }
        training = {
            "run": workspace.run,
            "questions": sum(len(each.items) for each in pictures.training),
            "copies_left_out": pictures.copies,
            "parameters": sum(each.numel() for each in head.parameters()),
            **facts,
            **config.model_dump(
                include={"optimizer", "learning_rate", "weight_decay", "batch_size", "views", "seed"}
            ),
            "validation_accuracy": {
                k: v["all"]["accuracy"] for k, v in score(validation, self.items).items()
            },
        }
        return Model(
            calibrated(card, validation).model_copy(update={"training": training, "figures": figures}),
            weights,
        )

    def _prepare(self, head: Head, pictures: Sequence[Cached]) -> dict[str, object]:
        """Fills in what the network keeps fixed."""
        if not isinstance(head, FaithfulNetwork):
            head.adapt_to([read_features(each.features) for each in pictures[:ADAPTING_PICTURES]])
            return {}
        vectors = head.decoder.vectors
        if not self.config.glove:
            vectors.copy_(GLOVE_SPREAD * head.bert.word_vectors(head.words, vectors.shape[1]))
            return {"word_vectors": "a substitute for GloVe: BERT's word pieces on their principal axes"}
        found = read_glove(self.config.glove, head.words, vectors.shape[1])
        vectors.normal_(std=GLOVE_SPREAD)
        for number, word in enumerate(head.words):
            if word in found:
                vectors[number] = torch.from_numpy(found[word])
        return {"word_vectors": f"GloVe for {len(found)} of {len(head.words)} words, random for the others"}


def _lessons(
    card: OpenCard,
    head: Head,
    pictures: Sequence[Cached],
    views: Sequence[Sequence[Cached]],
    workspace: Workspace,
) -> list[Views]:
    spelled, device = (
        spellings([item for each in pictures for item in each.items]),
        torch.device(workspace.device.name),
    )
    return [
        [
            lessons_of(card, see(head, read_features(each.features), device, workspace.dtype), each, spelled)
            for each in (picture, *others)
        ]
        for picture, others in zip(pictures, views, strict=True)
    ]


def _fit_guards(card: OpenCard, head: Head, sights: Sequence[Sight], pictures: Sequence[Cached]) -> Guards:
    columns = {key: column for column, key in enumerate(card.familiar)}
    asked = torch.zeros(len(pictures), len(columns))
    for row, picture in enumerate(pictures):
        keys = {question_key(item.question) for item in picture.items}
        asked[row, [columns[key] for key in keys & columns.keys()]] = 1
    return Guards.fit(torch.stack([head.describe(sight) for sight in sights]), asked)


def _content(items: Sequence[Item]) -> str:
    files = {path: sha256_of(path) for path in {item.picture for item in items}}
    return digest(
        [
            (item.source, str(item.split), files[item.picture], item.question, item.answers, item.category)
            + (
                (mark.row, mark.column, mark.crop.shape, int(mark.crop.sum()))
                if (mark := item.region)
                else ()
            )
            for item in items
        ]
    )
