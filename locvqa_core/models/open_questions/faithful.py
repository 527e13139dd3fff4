"""Sequential VQA with attention (Verma and Ramachandran, CLEF 2020), section 4."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from locvqa_core.models.byte_dropout import ByteDropout
from locvqa_core.models.open_questions.batch import Batch, Prediction, Sight, predictions
from locvqa_core.models.open_questions.bert import Bert
from locvqa_core.models.open_questions.card import Faithful
from locvqa_core.models.open_questions.wording import answer_words

GLIMPSES = 2
VGG_CHANNELS = 512
START, END = 0, 1
MARKS = ("<sos>", "<eos>")
MAX_WORDS = 20
State = tuple[Tensor, Tensor]


class Glimpses(nn.Module):
    """Two softmaxes over positions, as in Fukui et al. The glimpses are summed, which keeps the size."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.score = nn.Sequential(
            nn.Linear(size, 2 * size // 3), nn.ReLU(), nn.Linear(2 * size // 3, GLIMPSES)
        )

    def attention(self, values: Tensor, exists: Tensor | None = None) -> Tensor:
        """[n, positions, size] -> [n, glimpses, positions]"""
        scores = self.score(values).float().transpose(1, 2)
        return (scores if exists is None else scores.masked_fill(~exists[:, None], -torch.inf)).softmax(dim=2)

    @staticmethod
    def pool(values: Tensor, attention: Tensor) -> Tensor:
        return (attention.sum(dim=1, keepdim=True).to(values.dtype) @ values)[:, 0]


class Mfb(nn.Module):
    """Multi-modal factorized bilinear pooling at each position (Yu et al. 2017)."""

    def __init__(self, size: int, factor: int) -> None:
        super().__init__()
        self.image, self.question = nn.Linear(size, factor * size), nn.Linear(size, factor * size)
        self.factor = factor

    def forward(self, cells: Tensor, picture: Tensor, question: Tensor) -> Tensor:
        """[pictures, cells, size], [n] and [n, size] -> [n, cells, size]"""
        images = self.image(cells).unflatten(2, (self.factor, -1))
        questions = self.question(question).unflatten(1, (self.factor, -1))
        # A picture at a time, since gathering a copy for each question would cost more than the products.
        order = picture.argsort(stable=True)
        groups = questions[order].split(picture.bincount().tolist())
        pooled = torch.cat(
            [(image * group[:, None]).sum(dim=2) for image, group in zip(images, groups, strict=True)]
        )[order.argsort()]
        rooted = pooled * (pooled.abs() + 1e-2).rsqrt()  # the signed square root, with a finite slope at 0
        # L2 normalisation, to about BERT's length and not to 1, or the LSTM would barely see the image.
        return rooted * (rooted.square().mean(dim=2, keepdim=True) + 1e-6).rsqrt() / 2


class Decoder(nn.Module):
    """An LSTM over frozen word vectors, with Bahdanau attention on the encoder's sequence."""

    vectors: Tensor

    def __init__(self, words: int, design: Faithful) -> None:
        super().__init__()
        hidden = design.hidden
        self.register_buffer("vectors", torch.zeros(words, design.word_size))
        self.keys, self.query = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden, bias=False)
        self.energy = nn.Linear(hidden, 1, bias=False)
        self.lstm = nn.LSTMCell(design.word_size + hidden, hidden)
        self.out = nn.Sequential(ByteDropout(design.dropout), nn.Linear(hidden, words))

    def step(self, word: Tensor, state: State, sequence: Tensor, keys: Tensor, exists: Tensor) -> State:
        energies = self.energy(torch.tanh(keys + self.query(state[0])[:, None]))[..., 0]
        weights = energies.float().masked_fill(~exists, -torch.inf).softmax(dim=1)
        context = (weights[:, None].to(sequence.dtype) @ sequence)[:, 0]
        return self.lstm(torch.cat([self.vectors[word].to(context.dtype), context], dim=1), state)


class FaithfulNetwork(nn.Module):
    def __init__(self, design: Faithful, words: Sequence[str]) -> None:
        super().__init__()
        size, self.words = design.question_size, (*MARKS, *words)
        self._numbers = {word: number for number, word in enumerate(self.words)}
        self.bert = Bert(design.bert)
        self.image = nn.Sequential(
            nn.Linear(VGG_CHANNELS, design.image_hidden),
            nn.ReLU(),
            ByteDropout(design.dropout),
            nn.Linear(design.image_hidden, size),
            nn.ReLU(),
            ByteDropout(design.dropout),
        )
        self.question_glimpses, self.fusion_glimpses = Glimpses(size), Glimpses(size)
        self.mfb = Mfb(size, design.factor)
        self.encoder = nn.LSTM(2 * size, design.hidden, batch_first=True)
        self.decoder = Decoder(len(self.words), design)

    def see(self, features: Tensor) -> Sight:
        return Sight(features.float().mean(dim=0), features.bfloat16())

    def describe(self, sight: Sight) -> Tensor:
        """For the domain check. The root evens out channels that are nearly always 0."""
        return sight.summary.sqrt()

    def loss(self, batch: Batch, answers: Sequence[str]) -> Tensor:
        """Teacher forcing. Answers go longest first, so that each step runs only for those that last."""
        numbered = [[self._numbers[word] for word in answer_words(text)[:MAX_WORDS]] for text in answers]
        order = sorted(range(len(answers)), key=lambda index: -len(numbered[index]))
        rows = [torch.tensor([START, *numbered[index], END]) for index in order]
        words = pad_sequence(rows, batch_first=True, padding_value=-1).to(batch.picture.device)
        sequence, exists, (hidden, memory), _ = self._encode(batch)
        sequence, exists, hidden, memory = sequence[order], exists[order], hidden[order], memory[order]
        keys, outputs, targets = self.decoder.keys(sequence), [], []
        for step, n in enumerate((words[:, 1:] >= 0).sum(dim=0).tolist()):
            sequence, keys = (sequence, keys) if n == len(keys) else (sequence[:n], keys[:n])
            hidden, memory = self.decoder.step(
                words[:n, step], (hidden[:n], memory[:n]), sequence, keys, exists[:n]
            )
            outputs.append(hidden)
            targets.append(words[:n, step + 1])
        logits = self.decoder.out(torch.cat(outputs)).float()
        return functional.cross_entropy(logits, torch.cat(targets), reduction="sum") / len(answers)

    def predict(self, batch: Batch) -> list[Prediction]:
        """The likeliest word at each step, until the end mark."""
        sequence, exists, state, attention = self._encode(batch)
        keys, going = self.decoder.keys(sequence), torch.arange(len(sequence), device=sequence.device)
        word, scores = torch.full_like(going, START), torch.ones(len(going), device=going.device)
        written: list[list[str]] = [[] for _ in going]
        for step in range(MAX_WORDS):
            state = self.decoder.step(word, state, sequence[going], keys[going], exists[going])
            probabilities = self.decoder.out(state[0]).float().softmax(dim=1)
            probabilities[:, : END if step else END + 1] = 0  # an answer has at least one word
            best, word = probabilities.max(dim=1)
            scores[going] *= best
            more = word != END
            going, word, state = going[more], word[more], (state[0][more], state[1][more])
            for index, number in zip(going.tolist(), word.tolist(), strict=True):
                written[index].append(self.words[number])
            if not len(going):
                break
        return predictions([" ".join(each) for each in written], scores, attention)

    def _encode(self, batch: Batch) -> tuple[Tensor, Tensor, State, Tensor]:
        """The encoder's sequence, which of its steps exist, the thought vectors, and the fusion attention."""
        cells = self.image(batch.cells.float())
        encoded = self.bert.encode(batch.questions, cells.device)
        tokens = pad_sequence(encoded, batch_first=True).to(cells.dtype)
        lengths = torch.tensor([len(each) for each in encoded])
        exists = (torch.arange(tokens.shape[1]) < lengths[:, None]).to(cells.device)
        question = Glimpses.pool(tokens, self.question_glimpses.attention(tokens, exists))
        fused = self.mfb(cells, batch.picture, question)
        attention = self.fusion_glimpses.attention(fused)
        # The first paper's localization: mask after the softmax, and do not renormalise.
        seen = Glimpses.pool(fused, attention * (batch.coverage > 0)[:, None])
        inputs = torch.cat([tokens, seen[:, None].expand_as(tokens)], dim=2)
        packed = nn.utils.rnn.pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        outputs, (hidden, memory) = self.encoder(packed)
        sequence, _ = nn.utils.rnn.pad_packed_sequence(outputs, batch_first=True)
        return sequence, exists, (hidden[0], memory[0]), attention
