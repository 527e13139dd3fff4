"""An LSTM's last cell state for questions that mostly begin alike, with each shared beginning read once."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


def last_cell_states(lstm: nn.LSTM, words: nn.Embedding, tokens: Tensor) -> Tensor:
    """tokens [n, length] -> [n, hidden size], as `lstm(words(tokens))` gives them."""
    if not tokens.is_cpu:  # cuDNN is faster than any sharing
        return lstm(words(tokens))[1][1][0]
    levels, leaves = _prefix_tree(tokens.numpy())
    input_weight, hidden_weight, input_bias, hidden_bias = lstm.parameters()
    inputs = nn.functional.linear(
        words(torch.cat([last for _, last in levels])), input_weight, input_bias + hidden_bias
    )
    previous: list[Tensor] = []
    steps = _WithRecurrentGradient.apply(inputs, hidden_weight, previous).split(
        [len(last) for _, last in levels]
    )
    recurrent = hidden_weight.detach().to(inputs.dtype)
    hidden = cell = hidden_weight.new_zeros(1, lstm.hidden_size)
    for (parents, _), step in zip(levels, steps, strict=True):
        previous.append(hidden.detach()[parents])
        gates = step.float() + (recurrent @ hidden.T).T[parents]
        admit, keep, candidate, emit = gates.chunk(4, dim=1)
        cell = keep.sigmoid() * cell[parents] + admit.sigmoid() * candidate.tanh()
        hidden = emit.sigmoid() * cell.tanh()
    return cell[leaves]


def _prefix_tree(tokens: np.ndarray) -> tuple[list[tuple[Tensor, Tensor]], Tensor]:
    """For each length, the distinct prefixes as (parent, last token); then each row's whole prefix."""
    levels, nodes, base = [], np.zeros(len(tokens), np.int64), int(tokens.max()) + 1
    for column in tokens.T:
        distinct, nodes = np.unique(nodes * base + column, return_inverse=True)
        levels.append((torch.from_numpy(distinct // base), torch.from_numpy(distinct % base)))
    return levels, torch.from_numpy(nodes)


class _WithRecurrentGradient(torch.autograd.Function):
    """Passes the gates' inputs through. Their gradient gives the recurrent weight's in one product.

    Autograd would build and add a matrix of four million numbers for every word.
    """

    @staticmethod
    def forward(context: Any, inputs: Tensor, hidden_weight: Tensor, previous: list[Tensor]) -> Tensor:
        context.previous = previous  # filled as the words are read
        return inputs.clone()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (gates,) = gradients
        return gates, gates.T @ torch.cat(context.previous).to(gates.dtype), None
