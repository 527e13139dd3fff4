"""Model folders: card.json beside weights.safetensors. Neither can run code or name another file."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from locvqa_core.errors import InputError
from locvqa_core.files import replacing
from locvqa_core.models.card import FORMAT_VERSION, Card
from locvqa_core.models.documents import read_json

CARD = "card.json"
WEIGHTS = "weights.safetensors"
BUNDLED = Path(__file__).parent / "bundled"
REMEDY = "Copy the model folder again, or train it again."


class _Version(BaseModel):
    format_version: int


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    weights: Mapping[str, np.ndarray] = field(repr=False)

    def save(self, folder: Path) -> None:
        """The card goes last and names the weights' checksum, so that half a model is never loaded."""
        content = safetensors.numpy.save(dict(self.weights))
        card = self.card.model_copy(update={"weights_sha256": hashlib.sha256(content).hexdigest()})
        with replacing(folder / CARD) as new_card, replacing(folder / WEIGHTS) as new_weights:
            new_weights.write_bytes(content)
            new_card.write_bytes(card.model_dump_json(indent=1).encode() + b"\n")


def bundled_names() -> list[str]:
    return sorted(card.parent.name for card in BUNDLED.glob(f"*/{CARD}"))


def open_model(name_or_folder: str | Path) -> Model:
    folder = BUNDLED / name_or_folder if name_or_folder in bundled_names() else Path(name_or_folder)
    card = read_card(folder)
    if not (folder / WEIGHTS).is_file():
        raise InputError(f"{folder} has no {WEIGHTS}. {REMEDY}")
    content = (folder / WEIGHTS).read_bytes()
    if hashlib.sha256(content).hexdigest() != card.weights_sha256:
        raise InputError(f"{folder / WEIGHTS} is damaged or belongs to another card. {REMEDY}")
    try:
        return Model(card, safetensors.numpy.load(content))
    except safetensors.SafetensorError as error:
        raise InputError(f"{folder / WEIGHTS} is not a safetensors file. {REMEDY}") from error


def read_card(folder: Path) -> Card:
    if not (folder / CARD).is_file():
        raise InputError(
            f"'{folder}' is neither a bundled model ({', '.join(bundled_names())}) nor a folder with a "
            f"{CARD}. Name one of those, or the folder that training wrote."
        )
    if (version := read_json(folder / CARD, _Version, REMEDY).format_version) > FORMAT_VERSION:
        raise InputError(f"{folder} is in model format {version}, from a later LocVQA. Upgrade LocVQA.")
    return read_json(folder / CARD, Card, REMEDY)
