"""Fitting the decoder or the U-Net to cached tiles, on Lightning."""

import math
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import Tensor
from torch.utils.data import DataLoader, RandomSampler
from tqdm import tqdm

from locvqa_core.datasets.tiles import AnsweredTiles, LabelledTiles, collate
from locvqa_core.models.network import Decoder
from locvqa_core.training.config import Config
from locvqa_core.training.losses import answer_loss, glimpse_loss
from locvqa_core.training.mixing import crop, drop_channels, mix
from locvqa_core.training.trainer import quiet_trainer
from locvqa_core.training.workspace import Workspace

CHECKPOINT_INTERVAL = timedelta(seconds=10)
WARM_UP = 0.05


class Fitting(lightning.LightningModule):
    """One learning-rate cycle, run by steps or by the clock, whichever is further on."""

    def __init__(self, decoder: Decoder, config: Config, steps: int, deadline: float) -> None:
        super().__init__()
        self.decoder, self.config, self.steps, self.deadline = decoder, config, steps, deadline
        self.done = 0.0

    def configure_optimizers(self) -> torch.optim.Optimizer:
        groups = [
            {
                "params": [p for p in self.parameters() if p.ndim > 1],
                "weight_decay": self.config.weight_decay,
            },
            {"params": [p for p in self.parameters() if p.ndim <= 1], "weight_decay": 0.0},
        ]
        return torch.optim.AdamW(groups, fused=True)

    def on_train_start(self) -> None:
        self._last_step_at = time.monotonic()
        self._bar = tqdm(desc="Training", total=100, initial=int(100 * self.done), unit="%", mininterval=1)

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        rate = min(1, (self.done + 1 / self.steps) / WARM_UP) * (1 + math.cos(math.pi * self.done)) / 2
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = self.config.learning_rate * rate
        loss = _loss(self.decoder, batch)
        self._advance(loss.detach())
        return loss

    def _advance(self, loss: Tensor) -> None:
        now = time.monotonic()
        by_clock = (
            (1 - self.done) * (now - self._last_step_at) / max(self.deadline - self._last_step_at, 1e-9)
        )
        self.done = min(1.0, max(self.done + by_clock, (self.global_step + 1) / self.steps))
        self._last_step_at = now
        self.trainer.should_stop = self.done >= 1
        if int(100 * self.done) > self._bar.n:
            self._bar.set_postfix(loss=float(loss), refresh=False)
            self._bar.update(int(100 * self.done) - self._bar.n)

    def on_train_end(self) -> None:
        self._bar.close()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["done"] = self.done

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.done = checkpoint["done"]


def _loss(decoder: Decoder, batch: dict[str, Tensor]) -> Tensor:
    if "features" not in batch:
        batch = crop(mix(batch))
        return glimpse_loss(decoder(batch["tiles"] / 255), batch)
    # Pasting would cover what made a region's answer "yes".
    batch, loss_of = (mix(batch), glimpse_loss) if "cover" in batch else (batch, answer_loss)
    return loss_of(decoder(drop_channels(batch["features"]), batch["tiles"] / 255), batch)


def checkpoint_of(workspace: Workspace) -> Path:
    return workspace.state / "fit.ckpt"


def fit(
    decoder: Decoder,
    tiles: LabelledTiles | AnsweredTiles,
    steps: int,
    config: Config,
    workspace: Workspace,
    deadline: float,
) -> int:
    """Leaves the decoder on the CPU, and gives its number of steps. The workspace's checkpoint is resumed."""
    checkpoint = checkpoint_of(workspace)
    resuming = checkpoint.exists()
    if resuming:  # it must draw other batches, or it would repeat its first ones
        torch.manual_seed(config.seed + checkpoint.stat().st_mtime_ns)
    sampler = RandomSampler(tiles, num_samples=steps * config.batch_size)
    saving = ModelCheckpoint(
        workspace.state,
        checkpoint.stem,
        train_time_interval=CHECKPOINT_INTERVAL,
        enable_version_counter=False,
    )
    with quiet_trainer(workspace.device.name, workspace.dtype, max_steps=steps, callbacks=saving) as trainer:
        trainer.fit(
            Fitting(decoder, config, steps, deadline),
            DataLoader(tiles, config.batch_size, sampler=sampler, collate_fn=collate),
            ckpt_path=checkpoint if resuming else None,
        )
        trainer.save_checkpoint(checkpoint)
    decoder.cpu().eval()
    return trainer.global_step
