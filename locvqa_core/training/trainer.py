"""Lightning's trainer, set up alike for every kind of model."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import lightning
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy

from locvqa_core.training.processes import Processes

PRECISIONS: dict[torch.dtype, Literal["32-true", "bf16-mixed", "16-mixed"]] = {
    torch.float32: "32-true",
    torch.bfloat16: "bf16-mixed",
    torch.float16: "16-mixed",
}


class _Terminable(lightning.Callback):
    """Lightning would end with status 0 on SIGTERM, and under DDP its handler can wait for a dead process."""

    def __init__(self) -> None:
        self._handler = signal.getsignal(signal.SIGTERM) or signal.SIG_DFL

    def on_train_start(self, *_: object) -> None:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._handler)


@contextmanager
def quiet_trainer(
    device: str, dtype: torch.dtype, processes: Processes | None = None, **settings: Any
) -> Iterator[lightning.Trainer]:
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # advice for authors, on workers and folders
        warnings.filterwarnings("ignore", "Grad strides")  # only a 1x1 kernel's, where they mean nothing
        trainer = lightning.Trainer(
            precision=PRECISIONS[dtype],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            callbacks=_Terminable(),
            **placement(torch.device(device), processes or Processes()),
            **settings,
        )
        # It passes on that handler's news by way of the GPU, which must then finish before each next step.
        trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]
        yield trainer


def placement(device: torch.device, processes: Processes) -> dict[str, Any]:
    """The environment is stated, or Lightning would take a Slurm or MPI job's tasks for its own processes."""
    devices = processes.on_each_machine
    alone = {
        "accelerator": device.type,
        "devices": [device.index] if devices == 1 and device.index is not None else devices,
        "plugins": LightningEnvironment(),
    }
    if processes.count == 1:
        return alone
    return alone | {
        "num_nodes": processes.count // devices,
        "plugins": TorchElasticEnvironment(),
        "strategy": DDPStrategy(process_group=processes.gradients),
        "use_distributed_sampler": False,
    }
