"""What training on labels and on answers share: cache, fit, and a card that is yet to be calibrated."""

import math
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

import torch

from locvqa_core.datasets.features import Example, FeatureCache
from locvqa_core.datasets.tiles import AnsweredTiles, LabelledTiles
from locvqa_core.errors import Declined, InputError
from locvqa_core.files import write_whole
from locvqa_core.models.card import Calibration, Card, Sigmoid, Source
from locvqa_core.models.folder import Model
from locvqa_core.models.network import new_decoder, own_weights
from locvqa_core.models.unet import UNet
from locvqa_core.questions.parser import Parser
from locvqa_core.training.budget import CACHING_SHARE, DOMAIN_SHARE
from locvqa_core.training.caching import fill_cache, learn_domain
from locvqa_core.training.config import Config
from locvqa_core.training.continuing import start_from
from locvqa_core.training.fit import checkpoint_of, fit
from locvqa_core.training.planning import Plan, kind_of_image
from locvqa_core.training.teachers import Teachers
from locvqa_core.training.workspace import Workspace

QUESTION_COST = 0.025  # of encoding a tile


def check_names(concepts: Sequence[str]) -> None:
    """Before training, so that it does not end in a model that cannot be asked."""
    parser = Parser(concepts)
    for concept in concepts:
        try:
            targets = parser.parse(f"Is there {concept} in this region?").targets
        except (Declined, InputError):
            targets = ()
        if [concept in target.concepts for target in targets] != [True]:
            raise InputError(
                f"A question cannot name the label '{concept}'. Rename it with `labels` in locvqa.json."
            )


def kept_plan(plan: Plan, workspace: Workspace) -> Plan:
    """A resumed run may have read more of the data, but its checkpoint fits only its first plan."""
    path = workspace.state / "plan.json"
    if not path.exists():
        write_whole(path, plan.model_dump_json().encode())
    plan = Plan.model_validate_json(path.read_bytes())
    print(f"Learning from {plan.described()}", flush=True)
    return plan


@dataclass
class Learner:
    concepts: tuple[str, ...]
    plan: Plan
    config: Config
    workspace: Workspace
    base: Model[Card] | None = None
    teachers: Sequence[Model[Card]] = ()

    @cached_property
    def cache(self) -> FeatureCache:
        plan, workspace = self.plan, self.workspace
        settings = self.config.backbone, plan.preprocessing, plan.augmentation, plan.shard_tiles
        device = workspace.device.name
        teachers = Teachers(self.teachers, device) if self.teachers else None
        return FeatureCache(workspace.cache / "features", *settings, device, workspace.dtype, teachers)

    def slice_seconds(self, questions: float) -> float:
        """For a slice with this many questions. The decoder and outer tiles cost about a tile again."""
        return self._tile_seconds * (1 + self.plan.preprocessing.detail + QUESTION_COST * questions)

    @cached_property
    def _tile_seconds(self) -> float:
        device, side = self.workspace.device.name, self.plan.preprocessing.backbone_pixels
        network, tile = self.cache.encoder or UNet(1).to(device).eval(), torch.zeros(1, 1, side, side)
        seconds = min(timeit.repeat(lambda: network(tile.to(device)).cpu(), number=1, repeat=3))
        return max(seconds, 0.03)  # a GPU does not speed up the questions

    def learn(
        self,
        examples: Sequence[Example],
        tiles_of: Callable[[dict[Path, int]], LabelledTiles | AnsweredTiles],
        checking_seconds: float,
    ) -> tuple[dict, dict[str, object]]:
        """The weights, and facts for the card."""
        config, workspace, budget = self.config, self.workspace, self.workspace.budget
        share = CACHING_SHARE / self.plan.preprocessing.detail  # a detailed tile feeds several steps
        if checkpoint_of(workspace).path.exists() and budget.seconds < math.inf:
            share = 0  # the run was already fitting
        shards = fill_cache(self.cache, examples, self.plan.tiles, budget.after(share))
        torch.manual_seed(config.seed)
        decoder = new_decoder(self.cache.encoder, len(self.concepts), self.plan.preprocessing.colour)
        if start := self.base or next((each for each in self.teachers if not each.card.backbone), None):
            start_from(decoder, self.concepts, start)
        elif isinstance(decoder, UNet):
            decoder.start_from_imagenet()
        tiles = tiles_of(shards)
        parts = tiles.detail**2 if isinstance(tiles, LabelledTiles) else 1
        draws, deadline = config.epochs * parts * len(tiles), budget.fitting_deadline(checking_seconds)
        fitted = fit(decoder, tiles, draws, config, workspace, deadline)
        describing = self.cache.encoder or cast(UNet, decoder)
        has_context = self.plan.preprocessing.context_mm > 0
        domain_check = learn_domain(list(shards), describing, has_context, budget.after(DOMAIN_SHARE))
        settings = config.model_dump(include={"seed", "learning_rate", "weight_decay"})
        facts = {"run": workspace.run, "tiles": len(tiles), **fitted, **settings}
        if self.cache.teachers:
            facts["teachers"] = " ".join(self.cache.teachers.content)
        return own_weights(decoder, domain_check), facts

    def card(self, name: str, description: str, data: Source, training: dict[str, object]) -> Card:
        """The config's words take the place of the data set's."""
        config = self.config
        return Card(
            name=config.name or name,
            description=config.description
            or description
            or f"{kind_of_image(self.plan)} like the training images of '{name}'",
            limits=config.limits,
            concepts=self.concepts,
            preprocessing=self.plan.preprocessing,
            backbone=config.backbone,
            domain=self.plan.domain,
            calibration=Calibration(presence=dict.fromkeys(self.concepts, Sigmoid())),
            data=config.data or data,
            training=training,
        )
