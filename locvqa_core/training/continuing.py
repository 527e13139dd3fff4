"""Going on from an existing model. Its decoder stays as it is, and a copy learns the new concepts."""

from collections.abc import Sequence

import numpy as np
import torch

from locvqa_core.datasets.survey import ScanFacts
from locvqa_core.errors import InputError
from locvqa_core.models.card import Card, Head, Source
from locvqa_core.models.folder import Model, open_model
from locvqa_core.models.network import Decoder, tensors_under, weights_under
from locvqa_core.training.config import Config
from locvqa_core.training.planning import Plan

MAX_EARLIER_HEADS = 16


def open_base(config: Config) -> tuple[Model[Card] | None, Config]:
    """The model to go on from, and the config with that model's way of seeing."""
    if config.start_from is None:
        return None, config
    base = open_model(config.start_from)
    card = base.card
    if not isinstance(card, Card) or not card.knows_extent or len(card.earlier) >= MAX_EARLIER_HEADS:
        raise InputError(
            f"Training cannot go on from {card.name}: that takes a default model which learned from "
            f"segmentations and was extended fewer than {MAX_EARLIER_HEADS} times. Leave out --from."
        )
    if {"preprocessing", "backbone"} & config.model_fields_set:
        raise InputError(
            f"The preprocessing and backbone are those of {card.name}. Remove them from the config."
        )
    stated = type(card.preprocessing)(**card.preprocessing.model_dump())
    return base, config.model_copy(update={"preprocessing": stated, "backbone": card.backbone})


def check_same_kind(base: Card, plan: Plan, scans: Sequence[ScanFacts]) -> None:
    old, new = base.domain.modality, plan.domain.modality
    if (
        (old != new and (None not in (old, new) or "CT" in (old, new)))
        or base.domain.is_pictures != plan.domain.is_pictures
        or all(scan.is_colour != base.preprocessing.colour for scan in scans)
        or any(scan.plane not in (None, *base.preprocessing.planes) for scan in scans)
    ):
        raise InputError(
            f"{base.name} knows only {base.description.rstrip('.')}, and these images differ in modality, "
            "colour or plane. Train a new model instead."
        )


def start_from(decoder: Decoder, concepts: Sequence[str], base: Model[Card]) -> None:
    """A concept that the base's last decoder has keeps its embedding too."""
    state, own = tensors_under(base.weights, "decoder."), base.card.own_concepts
    for name in ("concepts.weight", "concepts.bias"):
        new, old = decoder.state_dict()[name].chunk(len(concepts)), state[name].chunk(len(own))
        rows = zip(concepts, new, strict=True)
        state[name] = torch.cat([old[own.index(c)] if c in own else row for c, row in rows])
    decoder.load_state_dict(state)


def with_earlier_heads(new: Model[Card], base: Model[Card]) -> Model[Card]:
    """The base goes on answering for the concepts that the new data does not have."""
    card, old = new.card, base.card
    last = Head(
        concepts=old.own_concepts,
        kept=old.own_concepts,
        overlapping=old.overlapping,
        domain=old.domain,
        calibration=old.calibration,
    )
    prefixes = [*(f"earlier.{at}." for at in range(len(old.earlier))), ""]
    heads: list[Head] = []
    weights: dict[str, np.ndarray] = dict(new.weights)
    for head, prefix in zip([*old.earlier, last], prefixes, strict=True):
        if kept := tuple(concept for concept in head.kept if concept not in card.concepts):
            for part in ("decoder.", "domain."):
                own = weights_under(base.weights, prefix + part)
                weights |= {f"earlier.{len(heads)}.{part}{name}": each for name, each in own.items()}
            heads.append(head.model_copy(update={"kept": kept}))
    inherited = tuple(concept for head in heads for concept in head.kept)
    changes = {
        "concepts": inherited + card.concepts,
        "earlier": tuple(heads),
        "always_present": (*(c for c in old.always_present if c in inherited), *card.always_present),
        "limits": (*card.limits, *(f"From {old.name}: {limit}" for limit in old.limits)),
        "data": Source(
            credit=f"{card.data.credit.rstrip('.')}. Continued from {old.name}: {old.data.credit}",
            licence=f"{card.data.licence.rstrip('.')}. For {old.name}: {old.data.licence}",
        ),
    }
    return Model(Card.model_validate(dict(card) | changes), weights)
