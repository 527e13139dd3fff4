"""The improved network: a small ensemble that ranks the known answers, on frozen DINOv2 features."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from locvqa_core.models.open_questions.batch import UNLABELLED, Batch, Prediction, Sight, predictions
from locvqa_core.models.open_questions.card import Improved, OpenCard
from locvqa_core.models.open_questions.member import (
    PADDING,
    UNKNOWN,
    Member,
    Output,
    Questions,
    Sizes,
    with_own_picture,
)
from locvqa_core.models.open_questions.recall import Recall
from locvqa_core.models.open_questions.wording import YES_NO, key_words

STATISTICS = 3
DESCRIBING_CHANNELS = 256
MAX_WORDS = 24
WORD_DROPOUT = 0.03
SMOOTHING = 0.02
LABEL_WEIGHT = 0.5
BACKGROUND_WEIGHT = 0.15


def summarise(features: Tensor) -> Tensor:
    """[1 + cells, channels] -> the class token, the mean of the middle cells and the spread of all."""
    cells, side = features[1:].float(), round((len(features) - 1) ** 0.5)
    middle = slice(side // 4, side - side // 4)
    centre = cells.unflatten(0, (side, side))[middle, middle].mean(dim=(0, 1))
    spread = (cells.square().mean(dim=0) - cells.mean(dim=0).square()).clamp(min=0).sqrt()
    return torch.cat([features[0].float(), centre, spread])


class ImprovedNetwork(nn.Module):
    summary_mean: Tensor
    summary_spread: Tensor
    cell_mean: Tensor
    cell_axes: Tensor

    def __init__(self, design: Improved, card: OpenCard) -> None:
        super().__init__()
        words, answers = card.words, card.answers
        self.design, self.answers = design, answers
        self._word_numbers = {word: number for number, word in enumerate(words, UNKNOWN + 1)}
        self._answer_numbers = {answer: number for number, answer in enumerate(answers)}
        self._answers_by_words = {key_words(answer): number for number, answer in enumerate(answers)}
        channels = design.channels * len(set(design.backbone.blocks))
        self.register_buffer("summary_mean", torch.zeros(STATISTICS * channels))
        self.register_buffer("summary_spread", torch.ones(STATISTICS * channels))
        self.register_buffer("cell_mean", torch.zeros(channels))
        self.register_buffer("cell_axes", torch.zeros(design.cell_size, channels))
        sizes = Sizes(STATISTICS * channels, len(words) + 2, len(answers), len(card.structures))
        self.members = nn.ModuleList(Member(design, sizes) for _ in range(design.members))
        self.recall = Recall(sizes.summary, card.pictures) if design.recalls else None

    def remember(self, sights: Sequence[Sight], answers: Sequence[Sequence[str]]) -> None:
        """`answers` are those of each training picture's questions."""
        if self.recall:
            numbers = [
                [self._answer_numbers[a] for a in dict.fromkeys(each) if a not in YES_NO] for each in answers
            ]
            self.recall.fill(torch.stack([sight.summary for sight in sights]).to(self.cell_mean), numbers)

    def adapt_to(self, features: Sequence[Tensor]) -> None:
        """Fix the scale of summaries and the principal axes of cells, from some training pictures."""
        summaries = torch.stack([summarise(each) for each in features])
        self.summary_mean.copy_(summaries.mean(dim=0).half())
        self.summary_spread.copy_((summaries.std(dim=0, correction=0) + 1e-2).half())
        cells = torch.cat([each[1 + index % 5 :: 5] for index, each in enumerate(features)]).float()
        mean, spread = cells.mean(dim=0), cells.std(dim=0) + 1e-2
        variances, axes = torch.linalg.eigh(torch.cov(((cells - mean) / spread).T))
        # Half whitened: the first axes stay the strongest without drowning the others.
        kept = slice(-self.design.cell_size, None)
        scales = (variances[kept].clamp(min=0) + 1e-2) ** -0.25
        scales /= (scales.square() * variances[kept]).mean().sqrt() + 1e-6
        self.cell_mean.copy_(mean.half())
        self.cell_axes.copy_((axes[:, kept] * scales / spread[:, None]).T.half())

    def see(self, features: Tensor) -> Sight:
        cells = functional.linear(features[1:] - self.cell_mean, self.cell_axes)
        return Sight((summarise(features) - self.summary_mean) / self.summary_spread, cells)

    def describe(self, sight: Sight) -> Tensor:
        """For the domain check: texture from the second block, and the kind of image from the last."""
        blocks = sight.summary.view(STATISTICS, -1, self.design.channels)[..., :DESCRIBING_CHANNELS]
        return torch.cat([blocks[1, min(1, blocks.shape[1] - 1)], blocks[0, -1]])

    def loss(self, batch: Batch, answers: Sequence[str]) -> Tensor:
        targets = torch.tensor(
            [self._answer_numbers[answer] for answer in answers], device=batch.picture.device
        )
        losses = [
            functional.cross_entropy(output.logits, targets, label_smoothing=SMOOTHING)
            + LABEL_WEIGHT * _label_loss(output.structures, batch.labels)
            for output in self._run(batch)
        ]
        return torch.stack(losses).mean()

    def predict(self, batch: Batch) -> list[Prediction]:
        outputs = self._run(batch)
        probabilities = torch.stack([each.logits for each in outputs]).softmax(dim=2).mean(dim=0)
        scores, best = self._recalled(probabilities, batch).max(dim=1)
        attention = torch.stack([each.attention for each in outputs]).mean(dim=0)
        labels = torch.stack([each.structures for each in outputs]).float().softmax(dim=3).mean(dim=0)
        structures = labels[..., 1:].cpu().numpy()
        said = predictions([self.answers[index] for index in best.tolist()], scores, attention)
        return [
            replace(each, structures=structures[picture])
            for each, picture in zip(said, batch.picture.tolist(), strict=True)
        ]

    def _recalled(self, probabilities: Tensor, batch: Batch) -> Tensor:
        """Recall knows no question and no region, so it leaves those about regions, "yes" and "no" alone."""
        if not self.recall or self.design.name == "question-only":
            return probabilities
        is_named = torch.ones(len(self.answers), dtype=torch.bool, device=probabilities.device)
        is_named[[self._answer_numbers[each] for each in YES_NO if each in self._answer_numbers]] = False
        named = probabilities * is_named
        weighed = functional.normalize(
            named * self.recall(batch.summaries, len(is_named))[batch.picture], p=1, eps=1e-30
        )
        is_weighed = is_named & (batch.traits[:, :1] == 0)
        return torch.where(is_weighed, weighed * named.sum(dim=1, keepdim=True), probabilities)

    def _run(self, batch: Batch) -> list[Output]:
        if self.design.name == "question-only":
            batch = batch.blinded()
        rows = [
            [self._word_numbers.get(word, UNKNOWN) for word in key_words(text)[:MAX_WORDS]] or [UNKNOWN]
            for text in batch.questions
        ]
        longest = max(map(len, rows))
        numbers = torch.tensor([row + [PADDING] * (longest - len(row)) for row in rows]).to(batch.picture)
        if self.training:
            dropped = torch.rand_like(numbers, dtype=torch.float32) < WORD_DROPOUT
            numbers = numbers.masked_fill(dropped & (numbers != PADDING), UNKNOWN)
        shares = functional.normalize(batch.coverage.square(), p=1, dim=1, eps=1e-20) * batch.traits[:, :1]
        inside = with_own_picture(shares[:, None], batch.cells, batch.picture)[:, 0]
        pairs = [(row, answer) for row, text in enumerate(batch.questions) for answer in self._offered(text)]
        offered = torch.tensor(pairs, dtype=torch.long, device=numbers.device).view(-1, 2).T
        return [member(batch, Questions(numbers, inside, offered)) for member in self.members]

    def _offered(self, question: str) -> set[int]:
        """The known answers that stand in a question with an "or"."""
        words = key_words(question)
        if "or" not in words:
            return set()
        runs = (words[start : start + length] for start in range(len(words)) for length in (1, 2, 3))
        return {self._answers_by_words[run] for run in runs if run in self._answers_by_words}


def _label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Unmarked cells count for little: they are many, and some hold a structure that nobody outlined."""
    is_labelled = labels[:, 0] != UNLABELLED
    labels = labels[is_labelled].flatten()
    weights = torch.where(labels > 0, 1.0, BACKGROUND_WEIGHT)
    losses = functional.cross_entropy(logits[is_labelled].flatten(0, 1).float(), labels, reduction="none")
    return (weights * losses).sum() / weights.sum().clamp(min=1)
