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

from locvqa_core.models.open_questions.batch import Batch
from locvqa_core.models.open_questions.network import Head
from locvqa_core.training.checkpoint import Checkpoint
from locvqa_core.training.cycle import Cycle, decay_groups
from locvqa_core.training.divergence import require_finite
from locvqa_core.training.open_questions.config import OpenConfig
from locvqa_core.training.open_questions.lessons import Lesson, Views
from locvqa_core.training.trainer import quiet_trainer
from locvqa_core.training.workspace import Workspace

CHECKPOINT = "open-questions.pt"
CHECKPOINT_SECONDS = 30.0
WARM_UP = 0.04


class Fitting(lightning.LightningModule):
    """It resumes when it is made: Lightning draws the first batch before it calls any hook of training."""

    def __init__(self, head: Head, config: OpenConfig, questions: int, deadline: float, path: Path) -> None:
        super().__init__()
        self.head, self.config, self.questions = head, config, questions
        self.cycle = Cycle(config.learning_rate, questions * config.epochs, deadline, WARM_UP)
        self.checkpoint = Checkpoint(path, CHECKPOINT_SECONDS)
        self.optimizer = _optimizer(head, config)
        self.seconds = 0.0
        self.loss_sums: list[list[float]] = []  # for each epoch, the summed loss and its questions
        if state := self.checkpoint.load():
            head.load_state_dict(state["head"])
            self.optimizer.load_state_dict(state["optimizer"])
            self.cycle.done, self.cycle.seen, self.seconds, self.loss_sums = state["progress"]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.optimizer

    def on_train_start(self) -> None:
        self._started = time.monotonic() - self.seconds
        self._bar = tqdm(desc="Training", total=100, initial=self._percent, unit="%", mininterval=1)

    def transfer_batch_to_device(self, batch: object, device: torch.device, dataloader_idx: int) -> object:
        return batch  # Batch.of does it

    def training_step(self, lessons: list[Lesson]) -> Tensor:
        self.cycle.set_rate(self.optimizer, len(lessons))
        asked, answers = zip(*lessons, strict=True)
        loss = self.head.loss(Batch.of(asked, self.device), answers)
        require_finite([loss])
        if len(self.loss_sums) <= self.cycle.seen // self.questions:
            self.loss_sums.append([0.0, 0])
        self.loss_sums[-1][0] += loss.item() * len(lessons)
        self.loss_sums[-1][1] += len(lessons)
        return loss

    def on_train_batch_end(self, outputs: object, batch: list[Lesson], batch_idx: int) -> None:
        self.cycle.advance(len(batch))
        self.seconds = time.monotonic() - self._started
        self.trainer.should_stop = self.cycle.done >= 1
        if self._percent > self._bar.n:
            self._bar.set_postfix(loss=self.losses[-1], refresh=False)
            self._bar.update(self._percent - self._bar.n)
        if self.trainer.should_stop or self.checkpoint.is_due:
            progress = self.cycle.done, self.cycle.seen, self.seconds, self.loss_sums
            self.checkpoint.save(
                {
                    "head": self.head.state_dict(),
                    "optimizer": self.optimizer.state_dict(),
                    "progress": progress,
                }
            )

    def on_train_end(self) -> None:
        self._bar.close()

    @property
    def losses(self) -> list[float]:
        return [round(total / count, 4) for total, count in self.loss_sums]

    @property
    def _percent(self) -> int:
        return int(100 * self.cycle.done)


def fit(
    head: Head, pictures: Sequence[Views], config: OpenConfig, workspace: Workspace, deadline: float
) -> dict[str, object]:
    """Trains `head` in place and says for how long. A killed run goes on from its last checkpoint."""
    questions = sum(len(views[0]) for views in pictures)
    fitting = Fitting(head.train(), config, questions, deadline, workspace.state / CHECKPOINT)
    cycle = fitting.cycle
    if cycle.done < 1:
        with quiet_trainer(workspace.device.name, workspace.dtype, max_epochs=1) as trainer:
            trainer.fit(fitting, _Batches(pictures, config, cycle))
    require_finite(each.half() for each in head.eval().parameters())  # as they will be stored
    return {
        "epochs": round(cycle.seen / questions, 2),
        "stopped_by": "the last epoch" if cycle.seen >= cycle.examples else "the time limit",
        "fitting_seconds": round(fitting.seconds),
        "loss_by_epoch": fitting.losses,
    }


def _optimizer(head: Head, config: OpenConfig) -> torch.optim.Optimizer:
    groups = decay_groups(head, config.weight_decay)
    if config.optimizer == "rmsprop":
        return torch.optim.RMSprop(groups, alpha=0.9, eps=1e-7)  # Keras's defaults, which the paper had
    return (torch.optim.Adam if config.optimizer == "adam" else torch.optim.AdamW)(groups, fused=True)


class _Batches:
    """Endless epochs. Questions come in groups that share a picture, whose layers then run once for all."""

    def __init__(self, pictures: Sequence[Views], config: OpenConfig, cycle: Cycle) -> None:
        self.pictures, self.config, self.cycle = pictures, config, cycle

    def __iter__(self) -> Iterator[list[Lesson]]:
        config, batch = self.config, []
        while True:
            random = np.random.default_rng([config.seed, self.cycle.seen])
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
