"""Model folders: card.json beside weights.safetensors. Neither can run code or name another file."""

import hashlib
import os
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
from locvqa_core.io.failures import read_at_most
from locvqa_core.models.card import FORMAT_VERSION, BaseCard
from locvqa_core.models.documents import load_json, validate

CARD = "card.json"
WEIGHTS = "weights.safetensors"
MAX_WEIGHTS_BYTES = 2**31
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
    path = _own_file(folder, WEIGHTS)
    if path is None:
        raise InputError(f"{folder} has no {WEIGHTS}. {REMEDY}")
    content = read_at_most(path, MAX_WEIGHTS_BYTES)
    if hashlib.sha256(content).hexdigest() != card.weights_sha256:
        raise InputError(f"{path} is damaged or belongs to another card. {REMEDY}")
    try:
        weights = safetensors.numpy.load(content)
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a safetensors file of NumPy's types. {REMEDY}") from error
    # Every comparison with NaN is false, so no probability would lie in the band of unsure answers.
    if not all(values.dtype.kind != "c" and np.isfinite(values).all() for values in weights.values()):
        raise InputError(f"{path} holds weights that are NaN, infinite or complex. Train the model again.")
    return Model(card, weights)


def read_card(folder: Path) -> BaseCard:
    path = _own_file(folder, CARD)
    if path is None:
        raise InputError(
            f"'{folder}' is neither a bundled model ({', '.join(bundled_names())}) nor a folder with a "
            f"{CARD}. Name one of those, or the folder that training wrote."
        )
    content = load_json(path, REMEDY)
    heading = validate(content, _Heading, path, REMEDY)
    if heading.format_version > FORMAT_VERSION:
        raise InputError(
            f"{folder} is in model format {heading.format_version}, from a later LocVQA. Upgrade LocVQA."
        )
    if heading.kind not in CARDS:
        raise InputError(f"{folder} holds a kind of model that is not known here. Upgrade LocVQA.")
    card = validate(content, resolve_name(CARDS[heading.kind]), path, REMEDY)
    try:
        card.summary()  # The figures have no schema, since each kind and release records others.
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not valid (figures: not as training writes them). {REMEDY}") from error
    return card


def _own_file(folder: Path, name: str) -> Path | None:
    """None if it is missing. Installers may link the bundled files; a user's folder must hold its own."""
    path = folder / name
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        return None
    if folder.parent != BUNDLED and not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{path} is a link to a file outside the model's folder. Put the file itself there.")
    return path
