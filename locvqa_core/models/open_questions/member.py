"""One member of the improved network's ensemble."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from locvqa_core.models.byte_dropout import ByteDropout
from locvqa_core.models.open_questions.batch import Batch
from locvqa_core.models.open_questions.card import Improved
from locvqa_core.models.open_questions.focus import TRAITS

GLIMPSES = 2
WORD_SIZE = 96
VALUE_SIZE = 96
PADDING, UNKNOWN = 0, 1


@dataclass(frozen=True)
class Sizes:
    summary: int
    words: int
    answers: int
    structures: int


@dataclass(frozen=True, eq=False)
class Questions:
    """Attributes:

    numbers: [n, words].
    inside: [n, channels], the mean of the region's cells; 0 without a region.
    offered: [2, pairs], each a question and an answer that it names as a choice.
    """

    numbers: Tensor
    inside: Tensor
    offered: Tensor


@dataclass(frozen=True, eq=False)
class Output:
    """logits [n, answers], masked attention [n, glimpses, cells], structures [pictures, cells, names]."""

    logits: Tensor
    attention: Tensor
    structures: Tensor


class QuestionEncoder(nn.Module):
    def __init__(self, words: int, size: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words, WORD_SIZE, PADDING)
        nn.init.normal_(self.words.weight[UNKNOWN:], std=0.3)
        self.phrases = nn.Linear(3 * WORD_SIZE, size)
        self.out = nn.Sequential(nn.Linear(size + WORD_SIZE, size), nn.LayerNorm(size))

    def forward(self, numbers: Tensor) -> Tensor:
        """[n, words] -> [n, size], from the words and from each run of three."""
        vectors, exists = self.words(numbers), numbers != PADDING
        padded = functional.pad(vectors, (0, 0, 1, 1))
        phrases = self.phrases(torch.cat([padded[:, :-2], vectors, padded[:, 2:]], dim=2)).relu()
        strongest = (phrases * exists[..., None]).max(dim=1).values
        return self.out(torch.cat([strongest, vectors.sum(dim=1) / 2], dim=1))


class Layout(nn.Module):
    """Labels every cell, and sums up how much of each structure there is, and where."""

    def __init__(self, design: Improved, structures: int) -> None:
        super().__init__()
        self.labels = nn.Linear(VALUE_SIZE, 1 + structures)
        self.out = nn.Sequential(ByteDropout(design.dropout), nn.Linear(4 * (1 + structures), design.hidden))
        self.places = functional.pad(_places(design.side), (1, 0), value=1)

    def forward(self, values: Tensor) -> tuple[Tensor, Tensor]:
        logits = 3 * self.labels(values)
        shares = logits.detach().softmax(dim=2).square()
        sums = (shares.mT @ self.places.to(shares)).float()
        areas, centres = sums[..., :1], sums[..., 1:] / (sums[..., :1] + 0.3)
        return logits, self.out(torch.cat([areas.log1p(), 2 * areas.tanh(), 4 * centres], dim=2).flatten(1))


class Member(nn.Module):
    def __init__(self, design: Improved, sizes: Sizes) -> None:
        super().__init__()
        size, cells = design.hidden, design.cell_size
        self.question = QuestionEncoder(sizes.words, size)
        self.picture = nn.Sequential(ByteDropout(design.picture_dropout), nn.Linear(sizes.summary, size))
        self.values = nn.Linear(cells, VALUE_SIZE)
        self.places = nn.Parameter(_waves(design.side))
        self.layout = Layout(design, sizes.structures)
        self.queries = nn.Linear(size, GLIMPSES * VALUE_SIZE)
        self.glimpses = nn.Sequential(ByteDropout(design.dropout), nn.Linear(GLIMPSES * VALUE_SIZE, size))
        self.inside = nn.Sequential(ByteDropout(design.dropout), nn.Linear(cells, size, bias=False))
        self.traits = nn.Sequential(nn.Linear(TRAITS, size), nn.GELU(), nn.Linear(size, size))
        self.gates = nn.Linear(size, 3 * size)
        self.offers = nn.Linear(size, 1)
        self.mix = nn.Sequential(
            nn.LayerNorm(size),
            nn.Linear(size, 2 * size),
            nn.GELU(),
            ByteDropout(design.dropout),
            nn.Linear(2 * size, size),
        )
        self.out = nn.Sequential(
            nn.LayerNorm(size), ByteDropout(design.dropout), nn.Linear(size, sizes.answers)
        )
        self.summary_dropout = design.summary_dropout

    def forward(self, batch: Batch, questions: Questions) -> Output:
        question = self.question(questions.numbers)
        values = functional.gelu(self.values(batch.cells) + self.places.to(batch.cells.dtype))
        structures, layout = self.layout(values)
        queries = self.queries(question).unflatten(1, (GLIMPSES, -1)) / VALUE_SIZE**0.5
        attention = with_own_picture(queries, values.mT, batch.picture).float().softmax(dim=2)
        # The region masks the glimpses after the softmax. Renormalising keeps a small one from fading.
        masked = functional.normalize((attention + 1e-6) * batch.coverage[:, None], p=1, dim=2)
        glimpses = self.glimpses(with_own_picture(masked, values, batch.picture).flatten(1))
        region = self.inside(questions.inside) + self.traits(2 * batch.traits) * batch.traits[:, :1]
        picture = self.picture(batch.summaries)[batch.picture]
        if self.training:  # the summary alone could tell the training pictures apart
            picture = picture * (torch.rand_like(picture[:, :1]) >= self.summary_dropout)
        gates = self.gates(question).chunk(3, dim=1)
        fused = question / 2 + picture * gates[0] + layout[batch.picture] * gates[1]
        fused = fused + (glimpses + region) * (1 + gates[2])
        logits = self.out(fused + self.mix(fused)).float()
        # "Which is bigger, liver or spleen?" offers its answers, whichever organs it names.
        rows, columns = questions.offered
        bonus = 3 * self.offers(question)[rows, 0].float()
        return Output(logits.index_put((rows, columns), bonus, accumulate=True), masked, structures)


def with_own_picture(rows: Tensor, matrices: Tensor, picture: Tensor) -> Tensor:
    """`rows[i] @ matrices[picture[i]]`, without a copy of a picture's matrix for each of its questions."""
    slot = functional.one_hot(picture).cumsum(dim=0).gather(1, picture[:, None])[:, 0] - 1
    table = matrices.new_zeros(len(matrices), int(slot.max()) + 1, *rows.shape[1:])
    table[picture, slot] = rows.to(table.dtype)
    return (table.flatten(1, 2) @ matrices).unflatten(1, table.shape[1:3])[picture, slot]


def _places(side: int) -> Tensor:
    return torch.cartesian_prod(*[torch.linspace(-1, 1, side)] * 2)


def _waves(side: int) -> Tensor:
    """[cells, VALUE_SIZE]: smooth at first, so that neighbouring cells share what is learned of a place."""
    return torch.sin(_places(side) @ (1.5 * torch.randn(2, VALUE_SIZE)) + 6.3 * torch.rand(VALUE_SIZE)) / 2
