"""Training the default kind of model: cache, fit, calibrate, report."""

import math
import timeit
from pathlib import Path

import numpy as np

from locvqa_core.datasets.cases import Dataset
from locvqa_core.datasets.features import SHARD_TILES, FeatureCache
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.engine.engine import Engine
from locvqa_core.errors import InputError
from locvqa_core.evaluation.controls import LocationAtlas
from locvqa_core.evaluation.metrics import Figures, summarise
from locvqa_core.evaluation.protocol import run_protocol
from locvqa_core.models.card import Calibration, Card, Domain, Sigmoid, Source
from locvqa_core.models.folder import Model
from locvqa_core.models.network import GlimpseNetwork, own_weights
from locvqa_core.training.budget import CACHING_SHARE, Budget, read_within
from locvqa_core.training.caching import fill_cache, learn_domain
from locvqa_core.training.calibrate import calibrate
from locvqa_core.training.config import Config
from locvqa_core.training.fit import fit
from locvqa_core.training.session import Session

CHECKING_SECONDS_PER_SCAN = 45


class GlimpseJob:
    def __init__(self, data: Path, config: Config) -> None:
        self.config = config
        self.dataset = dataset = read_dataset(data).split(config.validation_share, config.seed)
        if dataset.modality != "CT":
            raise InputError(f"{data} holds {dataset.modality} images. Only CT can be trained on.")
        splits = (dataset.training, dataset.validation, dataset.test)
        self.content = [[case.content for case in each] for each in splits], dataset.concepts

    def train(self, session: Session) -> Model:
        return _train(self.dataset, self.config, session)


def _train(dataset: Dataset, config: Config, session: Session) -> Model:
    budget, device, dtype, cache, state = (
        session.budget,
        session.device,
        session.dtype,
        session.cache,
        session.state,
    )
    print(
        f"{len(dataset.training)} training, {len(dataset.validation)} validation and {len(dataset.test)} "
        "test scans",
        flush=True,
    )
    features = FeatureCache(cache / "features", config.backbone, config.preprocessing, device.name, dtype)
    # A run that was already fitting spends no more time on caching.
    caching_share = 0 if any(state.iterdir()) and budget.seconds < math.inf else CACHING_SHARE
    shards = fill_cache(features, dataset.training, config.tiles, budget.after(caching_share))
    deadline = budget.fitting_deadline(CHECKING_SECONDS_PER_SCAN * len(dataset.validation + dataset.test))
    decoder, steps = fit(
        shards,
        len(dataset.concepts),
        config,
        folder=state,
        deadline=deadline,
        device=device.name,
        dtype=dtype,
    )
    domain, domain_check = learn_domain(shards, dataset.modality, len(set(config.backbone.blocks)))
    facts = {"run": session.run, "steps": steps, "tiles": len(shards) * SHARD_TILES}
    card = _uncalibrated_card(dataset, config, domain, facts)
    weights = own_weights(decoder, domain_check)
    network = GlimpseNetwork(card, weights, device.name)
    slice_seconds = _slice_seconds(network, config.preprocessing.tile_pixels)
    scans = read_within(dataset.validation, budget.after(0.5), slice_seconds, "Calibrating")
    card = calibrate(card, network, (labelled for _, labelled in scans))
    figures = _report(Model(card, weights), dataset, budget, slice_seconds, device.name)
    return Model(card.model_copy(update={"figures": figures}), weights)


def _uncalibrated_card(dataset: Dataset, config: Config, domain: Domain, facts: dict[str, object]) -> Card:
    return Card(
        name=config.name or dataset.name,
        description=config.description or f"CT like that of the data set '{dataset.name}'",
        limits=config.limits,
        concepts=dataset.concepts,
        preprocessing=config.preprocessing,
        backbone=config.backbone,
        domain=domain,
        calibration=Calibration(presence=dict.fromkeys(dataset.concepts, Sigmoid())),
        data=config.data
        or Source(credit=dataset.credit or "not stated", licence=dataset.licence or "not stated"),
        training={
            **facts,
            "patients": len({case.patient for case in dataset.training}),
            "validation_patients": len({case.patient for case in dataset.validation}),
            **config.model_dump(
                include={"validation_share", "seed", "batch_size", "learning_rate", "weight_decay"}
            ),
        },
    )


def _report(model: Model, dataset: Dataset, budget: Budget, slice_seconds: float, device: str) -> Figures:
    """On the test patients. Without any, on those that calibration saw, which flatters the model."""
    known = read_within(
        dataset.training + (dataset.validation if dataset.test else ()),
        budget.after(0.15),
        1e-9,
        "Location control",
    )
    atlas = LocationAtlas((labelled.labels for _, labelled in known), len(dataset.concepts))
    scans = read_within(dataset.test or dataset.validation, budget.after(0.8), slice_seconds, "Evaluating")
    figures = summarise(
        run_protocol(Engine([model], device), scans, dataset.concepts, dataset.concepts, atlas)
    )
    return {"split": "test" if dataset.test else "validation", **figures}


def _slice_seconds(network: GlimpseNetwork, tile_pixels: int) -> float:
    """Outer tiles and a slice's questions cost about as much again as its central tile."""
    tile = np.zeros((1, tile_pixels, tile_pixels), np.float32)
    return 0.1 + 2 * min(timeit.repeat(lambda: network.look(tile), number=1, repeat=2))
