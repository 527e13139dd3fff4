"""The torch network as ONNX graphs for one tile: its backbone, which models share, and the rest."""

import io
import warnings

import torch
from torch import Tensor, nn

from locvqa_core.models.network import GlimpseNetwork

OPSET = 17


def export_backbone(network: GlimpseNetwork) -> bytes:
    """tile -> features."""
    assert network.encoder
    return to_onnx(network.encoder, tile=torch.zeros(1, *network.input_shape))


def export_heads(network: GlimpseNetwork) -> bytes:
    """tile, and features where there is a backbone -> logits and distances."""
    inputs = {"tile": torch.zeros(1, *network.input_shape)}
    if network.encoder:
        inputs["features"] = network.encoder(inputs["tile"])
    return to_onnx(_Heads(network).eval(), **inputs)


class _Heads(nn.Module):
    def __init__(self, network: GlimpseNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, tile: Tensor, features: Tensor | None = None) -> tuple[Tensor, Tensor]:
        return self.network.read(tile, features)


def to_onnx(module: nn.Module, **inputs: Tensor) -> bytes:
    """By tracing: the exporter that torch now prefers needs another library, and several times as long."""
    graph = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # that shapes become constants, which is wanted
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(inputs),
            opset_version=OPSET,
            dynamo=False,
        )
    return graph.getvalue()


EXPORTS = {"backbone": export_backbone, "heads": export_heads}
