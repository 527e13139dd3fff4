"""The paper's training recipe on cached features, on Lightning."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from locvqa_core.errors import InputError
from locvqa_core.evaluation.localized.examples import Example, by_image, collate, packed, predict
from locvqa_core.evaluation.localized.metrics import yes_no_auc
from locvqa_core.models.localized.card import LocalizedCard
from locvqa_core.models.localized.network import Batch, LocalizedNetwork
from locvqa_core.training.checkpoint import Checkpoint
from locvqa_core.training.divergence import require_finite
from locvqa_core.training.localized.config import LocalizedConfig
from locvqa_core.training.trainer import quiet_trainer
from locvqa_core.training.workspace import Workspace

CHECKPOINT_SECONDS = 30.0
Epoch = dict[str, Any]


class Batches:
    """An epoch: every question once, shuffled in small groups that share an image and its flip."""

    def __init__(self, examples: Sequence[Example], config: LocalizedConfig, dtype: torch.dtype) -> None:
        self.examples, self.config, self.dtype = examples, config, dtype
        self.images = by_image(examples)
        self.epoch = 0

    def __len__(self) -> int:
        return math.ceil(len(self.examples) / self.config.batch_size)

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        random, most = np.random.default_rng([self.config.seed, self.epoch]), self.config.questions_per_image
        shuffled = (random.permutation(image).tolist() for image in self.images)
        groups = [image[start : start + most] for image in shuffled for start in range(0, len(image), most)]
        for batch in packed(
            [groups[index] for index in random.permutation(len(groups))], self.config.batch_size
        ):
            yield collate([self._facing(group, random.random() < 0.5) for group in batch], self.dtype)

    def _facing(self, group: Sequence[int], flipped: bool) -> list[Example]:
        examples = (self.examples[index] for index in group)
        return [(example.mirrored or example) if flipped else example for example in examples]


class Fitting(lightning.LightningModule):
    """Keeps the weights of the epoch with the lowest validation loss."""

    def __init__(
        self,
        card: LocalizedCard,
        batches: Batches,
        validation: Sequence[Example],
        deadline: float,
        path: Path,
    ) -> None:
        super().__init__()
        self.network, self.answers = LocalizedNetwork(card), card.answers
        self.batches, self.config, self.deadline = batches, batches.config, deadline
        self.checkpoint = Checkpoint(path, CHECKPOINT_SECONDS)
        self.validation = [example for example in validation if example.answer >= 0]
        if not self.validation:
            raise InputError(
                "No validation question has an answer that training has. Spell both sets' alike."
            )
        self.class_weights = _class_weights(batches.examples, len(card.answers))
        self.curve: list[Epoch] = []
        self.best: dict[str, Tensor] = {}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.config.learning_rate, fused=True)

    def on_train_epoch_start(self) -> None:
        self._losses: list[Tensor] = []
        self._started = time.monotonic()
        self._rate = self.config.learning_rate * 0.1 ** _plateaus(self.curve, self.config.rate_patience)
        self.trainer.optimizers[0].param_groups[0]["lr"] = self._rate

    def training_step(self, batch: tuple[Batch, Tensor]) -> Tensor:
        questions, answers = batch
        loss = cross_entropy(self.network(questions), answers, self.class_weights.to(self.device))
        self._losses.append(loss.detach())
        self.trainer.should_stop = time.monotonic() > self.deadline
        return loss

    def on_train_epoch_end(self) -> None:
        logits = predict(self.network, self.validation, self.batches.dtype)
        require_finite([logits])
        answers = torch.tensor([example.answer for example in self.validation])
        epoch = {
            "training_loss": round(float(torch.stack(self._losses).mean()), 5),
            "validation_loss": round(float(cross_entropy(logits, answers, self.class_weights)), 5),
            "validation_accuracy": round(float((logits.argmax(dim=1) == answers).float().mean()), 4),
            "validation_auc": yes_no_auc(logits.numpy(), answers.numpy(), self.answers),
            "learning_rate": self._rate,
            "seconds": round(time.monotonic() - self._started, 2),
        }
        self.curve.append(epoch)
        self.batches.epoch = len(self.curve)
        print(
            f"Epoch {len(self.curve)}:",
            *(f"{k} {v:.4g}" for k, v in epoch.items() if v is not None),
            flush=True,
        )
        if best_epoch(self.curve) == len(self.curve):
            self.best = {name: each.to("cpu", copy=True) for name, each in self.network.state_dict().items()}
        self.trainer.should_stop |= why_stopped(self.curve, self.config) is not None
        if self.checkpoint.is_due and not self.trainer.should_stop:
            state = {"network": self.network.state_dict(), "best": self.best, "curve": self.curve}
            self.checkpoint.save({**state, "optimizer": self.trainer.optimizers[0].state_dict()})

    def on_fit_start(self) -> None:
        if state := self.checkpoint.load():
            self.network.load_state_dict(state["network"])
            self.trainer.optimizers[0].load_state_dict(state["optimizer"])
            self.best, self.curve = state["best"], state["curve"]
            self.batches.epoch = len(self.curve)


def fit(
    card: LocalizedCard,
    training: Sequence[Example],
    validation: Sequence[Example],
    config: LocalizedConfig,
    workspace: Workspace,
    deadline: float,
) -> tuple[LocalizedNetwork, list[Epoch]]:
    """The best epoch's network, and a row for each epoch. A killed run goes on from its last checkpoint."""
    torch.manual_seed(config.seed)
    batches = Batches(training, config, workspace.dtype)
    fitting = Fitting(card, batches, validation, deadline, workspace.state / "localized.pt")
    with quiet_trainer(workspace.device.name, workspace.dtype, max_epochs=-1) as trainer:
        trainer.fit(fitting, batches)
    fitting.network.load_state_dict(fitting.best)
    return fitting.network.eval(), fitting.curve


def best_epoch(curve: Sequence[Epoch]) -> int:
    """Counting from 1."""
    return 1 + int(np.argmin([epoch["validation_loss"] for epoch in curve]))


def why_stopped(curve: Sequence[Epoch], config: LocalizedConfig) -> str | None:
    if len(curve) - best_epoch(curve) >= config.patience:
        return "validation stopped improving"
    return "the last epoch was reached" if len(curve) >= config.epochs else None


def _plateaus(curve: Sequence[Epoch], patience: int) -> int:
    """How often the validation loss has stalled, by PyTorch's own rule."""
    dummy = torch.optim.SGD([torch.zeros(1)], lr=1.0)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(dummy, patience=patience, eps=0)
    for epoch in curve:
        schedule.step(epoch["validation_loss"])
    return round(-math.log10(dummy.param_groups[0]["lr"]))


def _class_weights(examples: Sequence[Example], answers: int) -> Tensor:
    """The authors' for DME-VQA: one less each answer's share. With two answers, this is plain BCE."""
    if answers == 2:
        return torch.ones(2)
    counts = torch.tensor([example.answer for example in examples]).bincount(minlength=answers)
    return 1 - counts / len(examples)
