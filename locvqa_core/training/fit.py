"""Fitting the decoder to cached features, on Lightning."""

import logging
import math
import time
import warnings
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import Tensor
from torch.utils.data import DataLoader, RandomSampler
from tqdm import tqdm

from locvqa_core.datasets.features import CachedTiles
from locvqa_core.models.decoder import GlimpseDecoder
from locvqa_core.training.config import Config
from locvqa_core.training.losses import glimpse_loss
from locvqa_core.training.mixing import mix

CHECKPOINT_INTERVAL = timedelta(seconds=10)
WARM_UP = 0.05
PRECISIONS: dict[torch.dtype, Literal["32-true", "bf16-mixed", "16-mixed"]] = {
    torch.float32: "32-true",
    torch.bfloat16: "bf16-mixed",
    torch.float16: "16-mixed",
}


class Fitting(lightning.LightningModule):
    """One learning-rate cycle, run by steps or by the clock, whichever is further on."""

    def __init__(self, decoder: GlimpseDecoder, config: Config, steps: int, deadline: float) -> None:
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
        batch = mix(batch)
        loss = glimpse_loss(self.decoder(batch["features"], batch["tiles"]), batch["labels"])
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


def fit(
    shards: Sequence[Path],
    concepts: int,
    config: Config,
    *,
    folder: Path,
    deadline: float,
    device: str,
    dtype: torch.dtype,
) -> tuple[GlimpseDecoder, int]:
    """The decoder and its number of steps. A checkpoint in `folder` is resumed."""
    checkpoint = folder / "fit.ckpt"
    resuming = checkpoint.exists()
    # A resumed run draws other batches, or it would repeat its first ones.
    torch.manual_seed(config.seed + (checkpoint.stat().st_mtime_ns if resuming else 0))
    tiles = CachedTiles(shards)
    steps = math.ceil(config.epochs * len(tiles) / config.batch_size)
    sampler = RandomSampler(tiles, num_samples=steps * config.batch_size)
    decoder = GlimpseDecoder(tiles[0]["features"].shape[-1], concepts)
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # advice for authors, on workers and folders
        trainer = lightning.Trainer(
            accelerator=device,
            devices=1,
            precision=PRECISIONS[dtype],
            max_steps=steps,
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            callbacks=ModelCheckpoint(
                folder, checkpoint.stem, train_time_interval=CHECKPOINT_INTERVAL, enable_version_counter=False
            ),
        )
        trainer.fit(
            Fitting(decoder, config, steps, deadline),
            DataLoader(tiles, config.batch_size, sampler=sampler, collate_fn=_collate),
            ckpt_path=checkpoint if resuming else None,
        )
    trainer.save_checkpoint(checkpoint)
    return decoder.cpu().eval(), trainer.global_step


def _collate(samples: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    batch = torch.utils.data.default_collate(samples)
    return {**batch, "features": batch["features"].permute(0, 3, 1, 2)}
