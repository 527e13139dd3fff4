"""Fitting either network to cached features, on Lightning."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import lightning
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from locvqa_core.files import replacing
from locvqa_core.models.open_questions.batch import Batch
from locvqa_core.models.open_questions.network import Head
from locvqa_core.training.open_questions.config import OpenConfig
from locvqa_core.training.open_questions.lessons import Lesson, Views
from locvqa_core.training.trainer import quiet_trainer
from locvqa_core.training.workspace import Workspace

CHECKPOINT = "open-questions.pt"
CHECKPOINT_SECONDS = 30.0
WARM_UP = 0.04


class Fitting(lightning.LightningModule):
    """One learning-rate cycle, run by questions or by the clock, whichever is further on."""

    def __init__(self, head: Head, config: OpenConfig, questions: int, deadline: float, path: Path) -> None:
        super().__init__()
        self.head, self.config, self.questions = head, config, questions
        self.deadline, self.path = deadline, path
        self.done, self.seen, self.seconds = 0.0, 0, 0.0
        self.loss_sums: list[list[float]] = []  # for each epoch, the summed loss and its questions

    def configure_optimizers(self) -> torch.optim.Optimizer:
        decay = self.config.weight_decay
        groups = [
            {"params": [p for p in self.parameters() if p.ndim > 1], "weight_decay": decay},
            {"params": [p for p in self.parameters() if p.ndim <= 1], "weight_decay": 0.0},
        ]
        if self.config.optimizer == "rmsprop":
            return torch.optim.RMSprop(groups, alpha=0.9, eps=1e-7)  # Keras's defaults, which the paper had
        return (torch.optim.Adam if self.config.optimizer == "adam" else torch.optim.AdamW)(
            groups, fused=True
        )

    def on_train_start(self) -> None:
        if self.path.exists():
            state = torch.load(self.path, map_location="cpu", weights_only=True)
            self.head.load_state_dict(state["head"])
            self.trainer.optimizers[0].load_state_dict(state["optimizer"])
            self.done, self.seen, self.seconds, self.loss_sums = state["progress"]
        self._stepped_at = self._saved_at = time.monotonic()
        self._bar = tqdm(desc="Training", total=100, initial=int(100 * self.done), unit="%", mininterval=1)

    def transfer_batch_to_device(self, batch: object, device: torch.device, dataloader_idx: int) -> object:
        return batch  # Batch.of does it

    def training_step(self, lessons: list[Lesson]) -> Tensor:
        ahead = self.done + len(lessons) / self.questions / self.config.epochs
        rate = min(1, ahead / WARM_UP) * (1 + math.cos(math.pi * self.done)) / 2
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = self.config.learning_rate * rate
        asked, answers = zip(*lessons, strict=True)
        loss = self.head.loss(Batch.of(asked, self.device), answers)
        if len(self.loss_sums) <= self.seen // self.questions:
            self.loss_sums.append([0.0, 0])
        self.loss_sums[-1][0] += loss.item() * len(lessons)
        self.loss_sums[-1][1] += len(lessons)
        self.seen += len(lessons)
        return loss

    def on_train_batch_end(self, *_: object) -> None:
        now = time.monotonic()
        by_clock = (1 - self.done) * (now - self._stepped_at) / max(self.deadline - self._stepped_at, 1e-9)
        self.done = min(1.0, max(self.done + by_clock, self.seen / self.questions / self.config.epochs))
        self.seconds, self._stepped_at = self.seconds + now - self._stepped_at, now
        self.trainer.should_stop = self.done >= 1
        if int(100 * self.done) > self._bar.n:
            self._bar.set_postfix(loss=self.losses[-1], refresh=False)
            self._bar.update(int(100 * self.done) - self._bar.n)
        if self.done >= 1 or now - self._saved_at > CHECKPOINT_SECONDS:
            self._save()

    def on_train_end(self) -> None:
        self._bar.close()

    @property
    def losses(self) -> list[float]:
        return [round(total / count, 4) for total, count in self.loss_sums]

    def _save(self) -> None:
        state = {
            "head": self.head.state_dict(),
            "optimizer": self.trainer.optimizers[0].state_dict(),
            "progress": (self.done, self.seen, self.seconds, self.loss_sums),
        }
        with replacing(self.path) as scratch:
            torch.save(state, scratch)
        self._saved_at = time.monotonic()


def fit(
    head: Head, pictures: Sequence[Views], config: OpenConfig, workspace: Workspace, deadline: float
) -> dict[str, object]:
    """Trains `head` in place and says for how long. A killed run goes on from its last checkpoint."""
    questions = sum(len(views[0]) for views in pictures)
    fitting = Fitting(head.train(), config, questions, deadline, workspace.state / CHECKPOINT)
    with quiet_trainer(
        workspace.device.name, workspace.dtype, max_epochs=1, enable_checkpointing=False
    ) as trainer:
        trainer.fit(fitting, _Batches(pictures, fitting))
    head.eval()
    return {
        "epochs": round(fitting.seen / questions, 2),
        "stopped_by": "the last epoch" if fitting.seen >= questions * config.epochs else "the time limit",
        "fitting_seconds": round(fitting.seconds),
        "loss_by_epoch": fitting.losses,
    }


class _Batches:
    """Endless epochs. Questions come in groups that share a picture, whose layers then run once for all."""

    def __init__(self, pictures: Sequence[Views], fitting: Fitting) -> None:
        self.pictures, self.fitting = pictures, fitting

    def __iter__(self) -> Iterator[list[Lesson]]:
        config, batch = self.fitting.config, []
        while True:
            random = np.random.default_rng([config.seed, self.fitting.seen])
            groups = [
                [lessons[index] for index in part]
                for lessons in (views[random.integers(len(views))] for views in self.pictures)
                for part in np.array_split(
                    random.permutation(len(lessons)), math.ceil(len(lessons) / config.most_questions)
                )
            ]
            for index in random.permutation(len(groups)):
                batch += groups[index]
                if len(batch) >= config.batch_size:
                    yield batch
                    batch = []
