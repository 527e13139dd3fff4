"""The trained part of the paper's model: question encoder, attention and classifier."""

from dataclasses import dataclass
from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from locvqa_core.errors import InputError
from locvqa_core.models.byte_dropout import ByteDropout
from locvqa_core.models.localized.attention import LocalizedAttention
from locvqa_core.models.localized.card import LocalizedCard
from locvqa_core.models.localized.inputs import FIRST_WORD, PADDING
from locvqa_core.models.localized.prefixes import last_cell_states


@dataclass
class Batch:
    """Up to k questions about each image; `asked` is false where an image has fewer.

    features [images, cells, channels], tokens [images, k, length], masks [images, k, cells]
    """

    features: Tensor
    tokens: Tensor
    masks: Tensor
    asked: Tensor

    def to(self, device: torch.device | str) -> "Batch":
        return Batch(*(each.to(device) for each in (self.features, self.tokens, self.masks, self.asked)))


class LocalizedNetwork(nn.Module):
    def __init__(self, card: LocalizedCard) -> None:
        super().__init__()
        sizes, channels = card.architecture, card.backbone.channels
        self.words = nn.Embedding(FIRST_WORD + len(card.wording.words), sizes.word_size, padding_idx=PADDING)
        self.lstm = nn.LSTM(sizes.word_size, sizes.question_size, batch_first=True)
        self.attention = attention_class(sizes.attention)(channels, sizes)
        self.classifier = nn.Sequential(
            ByteDropout(sizes.dropout),
            nn.Linear(channels * sizes.glimpses + sizes.question_size, sizes.classifier_size),
            nn.ReLU(),
            ByteDropout(sizes.dropout),
            nn.Linear(sizes.classifier_size, 1 if len(card.answers) == 2 else len(card.answers)),
        )

    def forward(self, batch: Batch) -> Tensor:
        """float32 [questions asked, answers]. Of two answers, the first has the logit 0."""
        states = self.read(batch.tokens[batch.asked])
        questions = states.new_zeros(*batch.asked.shape, states.shape[1]).index_put((batch.asked,), states)
        weights = self.attention(batch.features, questions, batch.masks)
        attended = (weights.flatten(1, 2) @ batch.features).view(*batch.asked.shape, -1)  # equation 3, summed
        return self._classify(attended[batch.asked], questions[batch.asked])

    def read(self, tokens: Tensor) -> Tensor:
        """[n, length] -> [n, question size]"""
        return last_cell_states(self.lstm, self.words, tokens)

    def look(self, features: Tensor, question: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """One question's logits, and where it looks before the region is applied: [glimpses, cells].

        features [cells, channels], question [size] as read, mask [cells]
        """
        masks = torch.stack([mask, torch.ones_like(mask)])
        masked, whole = self.attention(features[None], question.expand(1, 2, -1), masks[None])[0]
        return self._classify((masked @ features).view(1, -1), question[None])[0], whole

    def _classify(self, attended: Tensor, questions: Tensor) -> Tensor:
        logits = self.classifier(torch.cat([attended, questions], dim=1)).float()
        return nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits


def attention_class(name: str | None) -> type[LocalizedAttention]:
    """This imports the named module, so the user must have chosen the name or agreed to it."""
    if name is None:
        return LocalizedAttention
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"The attention class '{name}' cannot be imported ({error}). Put its folder on PYTHONPATH."
        ) from error
    if not (isinstance(found, type) and issubclass(found, LocalizedAttention)):
        raise InputError(
            f"'{name}' is not a subclass of {__package__}.attention.LocalizedAttention. Make it one."
        )
    return found
