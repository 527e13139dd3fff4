"""Choosing the fastest way to run a glimpse model. torch is imported only for a GPU or a first export."""

import hashlib
import logging
from functools import cache, partial
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.models.card import Card
from locvqa_core.models.folder import Model
from locvqa_core.models.graph_cache import cached_graph
from locvqa_core.models.looking import Network

if TYPE_CHECKING:
    from locvqa_core.models.accelerated import AcceleratedNetwork
    from locvqa_core.models.network import GlimpseNetwork
    from locvqa_core.models.runtime import Graph

# Calibrating and scoring change only these, so they need no new export.
_NOT_OF_THE_NETWORK = {"calibration", "domain", "figures", "training", "limits", "weights_sha256"}
_BACKBONES: "WeakValueDictionary[object, Graph]" = WeakValueDictionary()


def open_network(model: Model[Card], device: str) -> Network:
    """`device` is the name of a chosen one: "cpu", "cuda" or "cuda:N"."""
    if device == "cpu":
        return _on_cpu(model)
    return accelerated_network(model, device)


def accelerated_network(model: Model[Card], device: str) -> "AcceleratedNetwork":
    from locvqa_core.models.accelerated import AcceleratedNetwork

    load, on_cpu = partial(torch_network, model, device), partial(_on_cpu, model)
    return AcceleratedNetwork(load, on_cpu, device, model.card.preprocessing.tile_pixels)


def torch_network(model: Model[Card], device: str = "cpu") -> "GlimpseNetwork":
    """Plain torch in float32, which the others are checked against."""
    from locvqa_core.models.network import GlimpseNetwork

    return GlimpseNetwork(model.card, model.weights, device)


def _on_cpu(model: Model[Card]) -> Network:
    try:
        return _exported(model)
    except InputError:
        raise
    except Exception as error:  # the exporter, ONNX and its runtime share no base class
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
    network = torch_network(model)
    logging.getLogger(__name__).warning(
        "ONNX Runtime cannot run the model (%s), so PyTorch does: the same answers, more slowly.", cause
    )
    return network


def _exported(model: Model[Card]) -> Network:
    from locvqa_core.models.runtime import Graph, OnnxNetwork

    card, network = model.card, cache(partial(torch_network, model))

    def graph(part: str, recipe: object) -> Graph:
        def export() -> bytes:
            from locvqa_core.models.export import EXPORTS

            return EXPORTS[part](network())

        return Graph(cached_graph((part, recipe), export))

    backbone = None
    if card.backbone:
        shared = card.backbone, card.preprocessing.tile_shape, card.preprocessing.backbone_pixels
        backbone = _BACKBONES[shared] = _BACKBONES.get(shared) or graph("backbone", shared)
    own = card.model_dump_json(exclude=_NOT_OF_THE_NETWORK), _checksum(model)
    return OnnxNetwork(graph("heads", own), backbone, card.preprocessing.tile_pixels)


def _checksum(model: Model[Card]) -> str:
    """The card's own would not do: a model that is still in training has none."""
    checksum = hashlib.sha256()
    for name, values in sorted(model.weights.items()):
        checksum.update(f"{name} {values.dtype} {values.shape}".encode())
        checksum.update(np.ascontiguousarray(values).data)
    return checksum.hexdigest()
