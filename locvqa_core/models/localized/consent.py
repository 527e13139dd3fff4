"""A card that names an attention class makes Python import it, which the user must agree to first."""

import os

from locvqa_core.errors import InputError
from locvqa_core.models.localized.card import LocalizedCard

VARIABLE = "LOCVQA_TRUST_CODE"


def require_consent(card: LocalizedCard) -> None:
    """By the class's name, so that agreeing to one model's code agrees to no other's."""
    name = card.architecture.attention
    if name and name not in os.environ.get(VARIABLE, "").replace(",", " ").split():
        raise InputError(
            f"The model {card.name} runs Python code that is not part of LocVQA: {name}. If you trust that "
            f"code, set the environment variable {VARIABLE}={name} and try again."
        )
