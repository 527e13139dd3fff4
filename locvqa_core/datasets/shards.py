"""The files of the tile cache. Every tensor but "members" has a row for each tile."""

from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from locvqa_core.files import write_whole

LEAST_LOGIT = -21.0
STEPS_PER_LOGIT = 6


def as_taught(logits: Tensor) -> Tensor:
    """Teachers' logits in a byte each. 0, with which a warp fills the rim, means "surely not"."""
    return ((logits - LEAST_LOGIT) * STEPS_PER_LOGIT).round().clamp(0, 255).byte()


def as_logits(taught: Tensor) -> Tensor:
    return taught / STEPS_PER_LOGIT + LEAST_LOGIT


def write_shard(shard: Path, tensors: dict[str, Tensor]) -> None:
    # Another run may have made the same meanwhile, and Windows cannot replace a file that is being read.
    if not shard.exists():
        write_whole(shard, save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}))


def read_tile(shard: Path, row: int) -> dict[str, Tensor]:
    """One tile at a time, so that memory does not grow with the data."""
    with safe_open(shard, "pt") as file:
        tile = {name: file.get_slice(name)[row] for name in {*file.keys()} - {"members"}}
        return {**tile, "members": file.get_tensor("members")}


def read_tensor(shard: Path, name: str) -> Tensor:
    with safe_open(shard, "pt") as file:
        return file.get_tensor(name)
