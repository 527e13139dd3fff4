"""Model folders: card.json beside weights.safetensors. Neither can run code or name another file."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Generic, TypeVar

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from locvqa_core.errors import InputError
from locvqa_core.files import replacing
from locvqa_core.models.card import FORMAT_VERSION, BaseCard
from locvqa_core.models.documents import read_json

CARD = "card.json"
WEIGHTS = "weights.safetensors"
BUNDLED = Path(__file__).parent / "bundled"
REMEDY = "Copy the model folder again, or train it again."
# By name, so that a kind of model costs no import until it is used.
CARDS = {
    "glimpse": "locvqa_core.models.card:Card",
    "localized-attention": "locvqa_core.models.localized.card:LocalizedCard",
    "open-questions": "locvqa_core.models.open_questions.card:OpenCard",
}
AnyCard = TypeVar("AnyCard", bound=BaseCard)


class _Heading(BaseModel):
    format_version: int
    kind: str = "glimpse"


@dataclass(frozen=True, eq=False)
class Model(Generic[AnyCard]):
    card: AnyCard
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


def automatic_names() -> list[str]:
    """The bundled models that are tried when the user names none."""
    return [name for name in bundled_names() if read_card(BUNDLED / name).is_automatic]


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


def read_card(folder: Path) -> BaseCard:
    if not (folder / CARD).is_file():
        raise InputError(
            f"'{folder}' is neither a bundled model ({', '.join(bundled_names())}) nor a folder with a "
            f"{CARD}. Name one of those, or the folder that training wrote."
        )
    heading = read_json(folder / CARD, _Heading, REMEDY)
    if heading.format_version > FORMAT_VERSION:
        raise InputError(
            f"{folder} is in model format {heading.format_version}, from a later LocVQA. Upgrade LocVQA."
        )
    if heading.kind not in CARDS:
        raise InputError(f"{folder} holds a kind of model that is not known here. Upgrade LocVQA.")
    return read_json(folder / CARD, resolve_name(CARDS[heading.kind]), REMEDY)
