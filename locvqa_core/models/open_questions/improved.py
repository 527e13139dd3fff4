"""The improved network: a small ensemble that ranks the known answers, on frozen DINOv2 features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from locvqa_core.models.localized.attention import ByteDropout
from locvqa_core.models.open_questions.batch import Batch, Prediction, Sight, predictions
from locvqa_core.models.open_questions.card import Improved
from locvqa_core.models.open_questions.focus import TRAITS
from locvqa_core.models.open_questions.wording import key_words

GLIMPSES = 2
STATISTICS = 3
WORD_SIZE = 96
VALUE_SIZE = 96
MAX_WORDS = 24
PADDING, UNKNOWN = 0, 1
WORD_DROPOUT = 0.03
SMOOTHING = 0.02


def summarise(features: Tensor) -> Tensor:
    """[1 + cells, channels] -> the class token, the mean of the middle cells and the spread of all."""
    cells, side = features[1:].float(), round((len(features) - 1) ** 0.5)
    middle = slice(side // 4, side - side // 4)
    centre = cells.unflatten(0, (side, side))[middle, middle].mean(dim=(0, 1))
    spread = (cells.square().mean(dim=0) - cells.mean(dim=0).square()).clamp(min=0).sqrt()
    return torch.cat([features[0].float(), centre, spread])


class QuestionEncoder(nn.Module):
    def __init__(self, words: int, size: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words, WORD_SIZE, PADDING)
        nn.init.normal_(self.words.weight[UNKNOWN:], std=0.3)
        self.phrases = nn.Linear(3 * WORD_SIZE, size)
        self.out = nn.Sequential(nn.Linear(size + WORD_SIZE, size), nn.LayerNorm(size))

    def forward(self, numbers: Tensor) -> Tensor:
        """[n, words] -> [n, size], from the words and from each run of three."""
        vectors, exists = self.words(numbers), (numbers != PADDING)[..., None]
        padded = functional.pad(vectors, (0, 0, 1, 1))
        phrases = self.phrases(torch.cat([padded[:, :-2], vectors, padded[:, 2:]], dim=2)).relu()
        return self.out(torch.cat([(phrases * exists).max(dim=1).values, vectors.sum(dim=1) / 2], dim=1))


class Member(nn.Module):
    def __init__(self, design: Improved, summary_size: int, words: int, answers: int) -> None:
        super().__init__()
        size, cells = design.hidden, design.cell_size
        self.question = QuestionEncoder(words, size)
        self.picture = nn.Sequential(ByteDropout(design.picture_dropout), nn.Linear(summary_size, size))
        self.values = nn.Linear(cells, VALUE_SIZE)
        self.places = nn.Parameter(_waves(design.side))
        self.queries = nn.Linear(size, GLIMPSES * VALUE_SIZE)
        self.glimpses = nn.Sequential(ByteDropout(design.dropout), nn.Linear(GLIMPSES * VALUE_SIZE, size))
        self.inside = nn.Sequential(ByteDropout(design.dropout), nn.Linear(cells, size, bias=False))
        self.traits = nn.Sequential(nn.Linear(TRAITS, size), nn.GELU(), nn.Linear(size, size))
        self.gates = nn.Linear(size, 2 * size)
        self.mix = nn.Sequential(
            nn.LayerNorm(size),
            nn.Linear(size, 2 * size),
            nn.GELU(),
            ByteDropout(design.dropout),
            nn.Linear(2 * size, size),
        )
        self.out = nn.Sequential(nn.LayerNorm(size), ByteDropout(design.dropout), nn.Linear(size, answers))

    def forward(self, batch: Batch, numbers: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
        """The answers' logits, and the attention [n, glimpses, cells]."""
        question = self.question(numbers)
        values = functional.gelu(self.values(batch.cells) + self.places.to(batch.cells.dtype))
        queries = self.queries(question).unflatten(1, (GLIMPSES, -1)) / VALUE_SIZE**0.5
        attention = _with_own_picture(queries, values.mT, batch.picture).float().softmax(dim=2)
        # The region masks the glimpses after the softmax. Renormalising keeps a small one from fading.
        masked = functional.normalize((attention + 1e-6) * batch.coverage[:, None], p=1, dim=2)
        glimpses = self.glimpses(_with_own_picture(masked, values, batch.picture).flatten(1))
        region = self.inside(inside) + self.traits(2 * batch.traits) * batch.traits[:, :1]
        picture_gate, local_gate = self.gates(question).chunk(2, dim=1)
        picture = self.picture(batch.summaries)[batch.picture]
        fused = question / 2 + picture * picture_gate + (glimpses + region) * (1 + local_gate)
        return self.out(fused + self.mix(fused)).float(), attention


class ImprovedNetwork(nn.Module):
    summary_mean: Tensor
    summary_spread: Tensor
    cell_mean: Tensor
    cell_axes: Tensor

    def __init__(self, design: Improved, words: Sequence[str], answers: Sequence[str]) -> None:
        super().__init__()
        self.design, self.answers = design, answers
        self._word_numbers = {word: number for number, word in enumerate(words, UNKNOWN + 1)}
        self._answer_numbers = {answer: number for number, answer in enumerate(answers)}
        channels = design.channels * len(set(design.backbone.blocks))
        self.register_buffer("summary_mean", torch.zeros(STATISTICS * channels))
        self.register_buffer("summary_spread", torch.ones(STATISTICS * channels))
        self.register_buffer("cell_mean", torch.zeros(channels))
        self.register_buffer("cell_axes", torch.zeros(design.cell_size, channels))
        self.members = nn.ModuleList(
            Member(design, STATISTICS * channels, len(words) + 2, len(answers)) for _ in range(design.members)
        )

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
        blocks = sight.summary.view(STATISTICS, -1, self.design.channels)
        return torch.cat([blocks[1, min(1, blocks.shape[1] - 1)], blocks[0, -1]])

    def loss(self, batch: Batch, answers: Sequence[str]) -> Tensor:
        targets = torch.tensor(
            [self._answer_numbers[answer] for answer in answers], device=batch.picture.device
        )
        losses = [
            functional.cross_entropy(logits, targets, label_smoothing=SMOOTHING)
            for logits, _ in self._run(batch)
        ]
        return torch.stack(losses).mean()

    def predict(self, batch: Batch) -> list[Prediction]:
        logits, attention = map(torch.stack, zip(*self._run(batch), strict=True))
        scores, best = logits.softmax(dim=2).mean(dim=0).max(dim=1)
        return predictions([self.answers[index] for index in best.tolist()], scores, attention.mean(dim=0))

    def _run(self, batch: Batch) -> list[tuple[Tensor, Tensor]]:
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
        inside = _with_own_picture(shares[:, None], batch.cells, batch.picture)[:, 0]
        return [member(batch, numbers, inside) for member in self.members]


def _with_own_picture(rows: Tensor, matrices: Tensor, picture: Tensor) -> Tensor:
    """`rows[i] @ matrices[picture[i]]`, without a copy of a picture's matrix for each of its questions."""
    slot = functional.one_hot(picture).cumsum(dim=0).gather(1, picture[:, None])[:, 0] - 1
    table = matrices.new_zeros(len(matrices), int(slot.max()) + 1, *rows.shape[1:])
    table[picture, slot] = rows.to(table.dtype)
    return (table.flatten(1, 2) @ matrices).unflatten(1, table.shape[1:3])[picture, slot]


def _waves(side: int) -> Tensor:
    """[cells, VALUE_SIZE]: smooth at first, so that neighbouring cells share what is learned of a place."""
    places = torch.cartesian_prod(*[torch.linspace(-1, 1, side)] * 2)
    return torch.sin(places @ (1.5 * torch.randn(2, VALUE_SIZE)) + 6.3 * torch.rand(VALUE_SIZE)) / 2
