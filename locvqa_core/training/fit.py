"""Fitting the decoder or the U-Net to cached tiles, on Lightning, in one process or several."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import lightning
import torch
from torch import Tensor
from tqdm import tqdm

from locvqa_core.datasets.tiles import AnsweredTiles, LabelledTiles
from locvqa_core.files import digest
from locvqa_core.models.network import Decoder
from locvqa_core.training.batches import batches, whole_batch_size
from locvqa_core.training.checkpoint import Checkpoint
from locvqa_core.training.config import Config
from locvqa_core.training.cycle import Cycle, decay_groups
from locvqa_core.training.divergence import require_finite
from locvqa_core.training.losses import answer_loss, glimpse_loss, pupil_loss
from locvqa_core.training.mixing import crop, drop_channels, mix
from locvqa_core.training.processes import Processes
from locvqa_core.training.trainer import quiet_trainer
from locvqa_core.training.workspace import Workspace

CHECKPOINT_SECONDS = 10.0
UNSHARED_CACHE = "The cached tiles are not here. Give --cache a folder that all machines share."


@dataclass(frozen=True)
class Task:
    """All that a process needs for its share of a fit. `saved` is the checkpoint to go on from."""

    decoder: Decoder
    tiles: LabelledTiles | AnsweredTiles
    config: Config
    dtype: torch.dtype
    cycle: Cycle
    checkpoint: Checkpoint
    saved: dict[str, Any] | None


class Fitting(lightning.LightningModule):
    def __init__(self, task: Task, processes: Processes) -> None:
        super().__init__()
        self.decoder, self.task, self.cycle, self.processes = task.decoder, task, task.cycle, processes
        self.batch_size = whole_batch_size(task.config.batch_size, processes)
        self.steps = 0
        if task.saved:
            self.load_state_dict(task.saved["state_dict"])
            self.cycle.done, self.steps = task.saved["done"], task.saved["global_step"]
            self.cycle.seen = task.saved["seen"]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        optimizer = torch.optim.AdamW(decay_groups(self, self.task.config.weight_decay), fused=True)
        if self.task.saved:
            optimizer.load_state_dict(self.task.saved["optimizer"])
        return optimizer

    @cached_property
    def bar(self) -> tqdm:
        percent, is_quiet = int(100 * self.cycle.done), not self.processes.is_first
        return tqdm(desc="Training", total=100, initial=percent, unit="%", mininterval=1, disable=is_quiet)

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        self.cycle.set_rate(self.trainer.optimizers[0], self.batch_size)
        if "features" not in batch:
            batch = crop(mix(batch))
            logits = self.decoder(batch["tiles"] / 255)
            loss = glimpse_loss(logits, batch)
            return loss + pupil_loss(logits, batch["taught"]) if "taught" in batch else loss
        # Pasting would cover what made a region's answer "yes".
        batch, loss_of = (mix(batch), glimpse_loss) if "cover" in batch else (batch, answer_loss)
        return loss_of(self.decoder(drop_channels(batch["features"]), batch["tiles"] / 255), batch)

    def on_train_batch_end(self, outputs: Any, *_: object) -> None:
        self.steps += 1
        self.cycle.advance(self.batch_size)
        self.cycle.done = self.processes.agree(self.cycle.done)  # each has a clock of its own
        self.trainer.should_stop = self.cycle.done >= 1
        if not self.processes.is_first:
            return
        if (gained := int(100 * self.cycle.done) - self.bar.n) > 0:  # seldom, as the loss waits for the GPU
            self.bar.set_postfix(loss=float(outputs["loss"]), refresh=False)
            self.bar.update(gained)
        if self.trainer.should_stop or self.task.checkpoint.is_due:
            progress = {"done": self.cycle.done, "seen": self.cycle.seen, "global_step": self.steps}
            optimizer = self.trainer.optimizers[0].state_dict()
            self.task.checkpoint.save({"state_dict": self.state_dict(), "optimizer": optimizer, **progress})


def checkpoint_of(workspace: Workspace) -> Checkpoint:
    return Checkpoint(workspace.state / "fit.ckpt", CHECKPOINT_SECONDS)


def fit(
    decoder: Decoder,
    tiles: LabelledTiles | AnsweredTiles,
    draws: int,
    config: Config,
    workspace: Workspace,
    deadline: float,
) -> dict[str, int]:
    """Shows it `draws` tiles, or as many as there is time for, going on from the workspace's checkpoint.

    Leaves the decoder on the CPU, and gives facts for the card.
    """
    checkpoint, cycle = checkpoint_of(workspace), Cycle(config.learning_rate, draws, deadline)
    task = Task(decoder, tiles, config, workspace.dtype, cycle, checkpoint, checkpoint.load())
    fitted = workspace.processes.together(partial(_fit_share, task))
    require_finite(decoder.cpu().eval().state_dict().values())
    return {"steps": fitted.steps, "batch_size": fitted.batch_size, "processes": workspace.processes.count}


def _fit_share(task: Task, processes: Processes) -> Fitting:
    processes.require(None if all(shard.exists() for shard in task.tiles.shards) else UNSHARED_CACHE)
    fitting, cycle = Fitting(task, processes), task.cycle
    if cycle.done < 1:
        seed = int(digest(task.config.seed, cycle.seen)[:8], 16)  # a resumed run must not repeat its batches
        torch.manual_seed(seed + processes.rank)
        loader = batches(task.tiles, max(1, cycle.examples - cycle.seen), fitting.batch_size, seed, processes)
        placed = quiet_trainer(processes.device, task.dtype, processes, max_epochs=1, benchmark=True)
        with fitting.bar, placed as trainer:
            trainer.fit(fitting, loader)
    return fitting
