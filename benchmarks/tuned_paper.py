"""The paper's pipeline with LocVQA's tuning: the same back end and batching, and features that are kept.

A further question then costs only the LSTM, attention and classifier, so here they are included.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.paper import PIXELS, PaperPipeline
from locvqa_core.models.export import to_onnx
from locvqa_core.models.localized.card import Architecture, ResNet

SIZES, CHANNELS, CELLS = Architecture(), ResNet().channels, ResNet().cells ** 2
WORDS = 6  # "Is there liver in this region?"
GPU_BATCH = 32


class Reader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(SIZES.word_size, SIZES.question_size)

    def forward(self, words: Tensor) -> Tensor:
        return self.lstm(words)[1][1][0]


class Head(nn.Module):
    """Equations 2 and 3 and the classifier, for a region that is the whole image."""

    def __init__(self) -> None:
        super().__init__()
        self.image = nn.Linear(CHANNELS, SIZES.attention_size)
        self.question = nn.Linear(SIZES.question_size, SIZES.attention_size)
        self.glimpses = nn.Linear(SIZES.attention_size, SIZES.glimpses)
        self.hidden = nn.Linear(CHANNELS * SIZES.glimpses + SIZES.question_size, SIZES.classifier_size)
        self.answer = nn.Linear(SIZES.classifier_size, 1)

    def forward(self, features: Tensor, question: Tensor) -> Tensor:
        weights = self.glimpses((self.image(features) * self.question(question)).relu()).softmax(dim=1)
        attended = (weights.transpose(1, 2) @ features).flatten(1)
        return self.answer(self.hidden(torch.cat([attended, question.expand(len(features), -1)], 1)).relu())


class OnCpu:
    def __init__(self, paper: PaperPipeline, slice_shape: tuple[int, ...]) -> None:
        from locvqa_core.models.runtime import Graph, Lanes

        self._words, self._lanes = np.zeros((WORDS, 1, SIZES.word_size), np.float32), Lanes(PIXELS)
        inputs = {
            "features": torch.zeros(1, CELLS, CHANNELS),
            "question": torch.zeros(1, SIZES.question_size),
        }
        self._backbone = Graph(to_onnx(paper, slices=torch.zeros(1, *slice_shape)))
        self._reader = Graph(to_onnx(Reader().eval(), words=torch.from_numpy(self._words)))
        self._head = Graph(to_onnx(Head().eval(), **inputs))

    def encode(self, slices_hu: np.ndarray) -> list[Any]:
        def encode(values: np.ndarray, threads: int) -> np.ndarray:
            return self._backbone.run(threads, slices=values[None].astype(np.float32))[0]

        return self._lanes.map(encode, list(slices_hu))

    def answer(self, kept: list[Any]) -> float:
        [question] = self._reader.run(self._lanes.threads, words=self._words)
        logits = self._lanes.map(lambda each, n: self._head.run(n, features=each, question=question), kept)
        return float(np.max(logits))


class OnGpu:
    def __init__(self, device: str) -> None:
        self._backbone = PaperPipeline(device).half().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._reader, self._head = Reader().to(device).half(), Head().to(device).half()
        self._words = torch.zeros(WORDS, 1, SIZES.word_size, device=device, dtype=torch.float16)

    @torch.inference_mode()
    def encode(self, slices_hu: np.ndarray) -> list[Any]:
        batches = torch.tensor(slices_hu).split(GPU_BATCH)
        return [self._backbone(each.to(self._words.device).half()) for each in batches]

    @torch.inference_mode()
    def answer(self, kept: list[Any]) -> float:
        question = self._reader(self._words)
        return float(torch.cat([self._head(features, question) for features in kept]).max())
