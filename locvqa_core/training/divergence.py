"""Stopping a fit whose numbers have overflowed, before it is kept as a checkpoint or a model."""

from collections.abc import Iterable

from torch import Tensor

from locvqa_core.errors import InputError


def require_finite(tensors: Iterable[Tensor]) -> None:
    if not all(each.isfinite().all() for each in tensors):
        raise InputError("Training has diverged. Lower 'learning_rate' in the config, and train again.")
