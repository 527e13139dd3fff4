"""Training the default kind of model on yes/no answers alone, from the first paper's layout."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from locvqa_core.datasets.answered_images import AnsweredImage, answered_images
from locvqa_core.datasets.question_sets import ABOUT, read_question_set
from locvqa_core.datasets.region_questions import Kind, RegionQuestion
from locvqa_core.datasets.survey import survey
from locvqa_core.datasets.tiles import AnsweredTiles
from locvqa_core.engine.glimpse_answerer import GlimpseAnswerer
from locvqa_core.errors import InputError
from locvqa_core.evaluation.answers import score_answers
from locvqa_core.models.backends import open_network
from locvqa_core.models.folder import Model
from locvqa_core.training.calibrate import calibrate_on_answers
from locvqa_core.training.config import Config
from locvqa_core.training.learning import Learner, check_names, kept_plan
from locvqa_core.training.planning import Plan, make_plan
from locvqa_core.training.workspace import Workspace

SURVEYED_IMAGES = 24


class AnswersJob:
    def __init__(self, data: Path, config: Config) -> None:
        if config.start_from:
            raise InputError("Training goes on from a model only with segmentations. Leave out --from.")
        if config.backbone is None:
            raise InputError(
                "The U-Net learns only from segmentations. Remove `backbone: null` from the config."
            )
        self.config, self.questions = config, read_question_set(data)
        self.content = self.questions.content
        self.concepts = tuple(sorted({r.concept for r in self.questions.splits["train"] if r.concept}))
        self.training, self.validation, self.test = (
            answered_images(self.questions, split, self.concepts) for split in ("train", "val", "test")
        )
        if not (self.training and self.validation):
            raise InputError(
                'The default model needs questions such as "Is there X in this region?" for both training '
                "and validation. For other questions, train with the config localized_attention.yaml."
            )
        check_names(self.concepts)

    def train(self, workspace: Workspace) -> Model:
        budget, device, concepts = workspace.budget, workspace.device.name, self.concepts
        left_out = self._left_out()
        print(*left_out, sep="\n", end="\n" * bool(left_out))
        learner = Learner(concepts, kept_plan(self._plan(workspace), workspace), self.config, workspace)
        answers = [image.answers(concepts) for image in self.training]
        reported = self.test or self.validation
        weights, facts = learner.learn(
            self.training,
            lambda shards: AnsweredTiles(
                list(shards), learner.plan.shard_tiles, [answers[at] for at in shards.values()], len(concepts)
            ),
            sum(learner.slice_seconds(len(image.records) / 2) for image in self.validation + reported),
        )
        about = self.questions.about
        name = about.name if (self.questions.folder / ABOUT).is_file() else "own-model"  # never a folder's
        card = learner.card(name, "", about.data, {**facts, "questions": sum(map(len, answers))})
        records = self.questions.splits["train"] + self.questions.splits["val"]
        lacked = {r.concept for r in records if r.answer == "no" and not r.is_about_region}
        changes = {
            "always_present": tuple(concept for concept in concepts if concept not in lacked),
            "limits": (*card.limits, *left_out),
            "overlapping": True,
            "knows_extent": False,
        }
        card = card.model_copy(update=changes)
        asked = _questions_within(self.validation, concepts, budget.after(0.55))
        card = calibrate_on_answers(card, open_network(Model(card, weights), device), asked)
        answerer = GlimpseAnswerer(Model(card, weights), lambda: device)
        figures = score_answers(answerer, reported, "test" if self.test else "validation", budget.after(1))
        return Model(card.model_copy(update={"figures": figures}), weights)

    def _plan(self, workspace: Workspace) -> Plan:
        surveyed = [survey(image, workspace.cache / "surveys") for image in self.training[:SURVEYED_IMAGES]]
        scans = [
            surveyed[at % len(surveyed)].model_copy(update={"labels": ()}) for at in range(len(self.training))
        ]
        plan = make_plan(scans, self.concepts, None, self.config)
        return plan.model_copy(
            update={"augmentation": plan.augmentation.model_copy(update={"keep_whole": True})}
        )

    def _left_out(self) -> list[str]:
        counts = Counter(
            record.question_type for record in self.questions.splits["train"] if not record.concept
        )
        return [
            f"{count} training questions of the type '{kind}' were left out: they do not ask whether one "
            "thing is there."
            for kind, count in sorted(counts.items())
        ]


def _questions_within(
    images: Sequence[AnsweredImage], concepts: Sequence[str], deadline: float
) -> Iterator[list[RegionQuestion]]:
    for done, image in enumerate(tqdm(images, desc="Calibrating", unit="image", mininterval=1)):
        if done and time.monotonic() > deadline:
            return
        answers = zip(image.answers(concepts).tolist(), image.regions(), strict=True)
        yield [
            RegionQuestion(Kind.LARGE, concept, region, float(truth)) for (concept, truth), region in answers
        ]
