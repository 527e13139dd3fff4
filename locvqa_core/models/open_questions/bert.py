"""The paper's frozen question encoder."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from locvqa_core.errors import InputError
from locvqa_core.models.open_questions.card import Pinned

MAX_TOKENS = 32
KEPT_QUESTIONS = 20_000  # about 400 MB


class Bert:
    """Encodes each question once. It is no nn.Module, so its weights stay out of the model's own."""

    def __init__(self, pinned: Pinned) -> None:
        self._pinned = pinned
        self._encoded: dict[str, Tensor] = {}

    @torch.no_grad()
    def encode(self, questions: Sequence[str], device: torch.device) -> list[Tensor]:
        """The last layer for each question, [tokens, size]."""
        if len(self._encoded) > KEPT_QUESTIONS:
            self._encoded.clear()
        if new := sorted(set(questions) - self._encoded.keys()):
            tokens = self._tokenizer.encode_batch(new)
            ids, used = (
                torch.tensor([getattr(each, name) for each in tokens], device=device)
                for name in ("ids", "attention_mask")
            )
            dtype = torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else None
            states = self._network.to(device, dtype or torch.float32)(ids, used).last_hidden_state
            for question, state, count in zip(new, states, used.sum(dim=1).tolist(), strict=True):
                self._encoded[question] = state[:count].bfloat16()
        return [self._encoded[question] for question in questions]

    @torch.no_grad()
    def word_vectors(self, words: Sequence[str], size: int) -> Tensor:
        """The substitute for GloVe: each word's mean word piece, on the `size` principal axes."""
        table = self._network.get_input_embeddings().weight.float().cpu()
        pieces = [self._tokenizer.encode(word, add_special_tokens=False).ids or [0] for word in words]
        vectors = torch.stack([table[ids].mean(dim=0) for ids in pieces])
        vectors -= vectors.mean(dim=0)
        projected = vectors @ torch.linalg.svd(vectors, full_matrices=False).Vh[:size].T
        return torch.nn.functional.pad(projected / projected.std(), (0, size - projected.shape[1]))

    @cached_property
    def _network(self) -> Any:
        try:
            from transformers import BertModel
            from transformers.utils import logging
        except ModuleNotFoundError:
            raise InputError("The paper's model needs BERT. Run: pip install transformers") from None
        logging.set_verbosity_error()  # it would list the unused pre-training heads
        logging.disable_progress_bar()
        self._pinned.find("config.json")
        folder = self._pinned.find("model.safetensors").parent
        return BertModel.from_pretrained(folder, add_pooling_layer=False, use_safetensors=True).eval()

    @cached_property
    def _tokenizer(self) -> Any:
        positions = self._network.config.max_position_embeddings
        from tokenizers import Tokenizer  # it comes with transformers

        tokenizer = Tokenizer.from_file(str(self._pinned.find("tokenizer.json")))
        tokenizer.enable_truncation(min(MAX_TOKENS, positions))
        tokenizer.enable_padding()
        return tokenizer
