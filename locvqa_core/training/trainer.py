"""Lightning's trainer, set up alike for every kind of model."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import lightning
import torch

PRECISIONS: dict[torch.dtype, Literal["32-true", "bf16-mixed", "16-mixed"]] = {
    torch.float32: "32-true",
    torch.bfloat16: "bf16-mixed",
    torch.float16: "16-mixed",
}


@contextmanager
def quiet_trainer(device: str, dtype: torch.dtype, **settings: Any) -> Iterator[lightning.Trainer]:
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # advice for authors, on workers and folders
        yield lightning.Trainer(
            accelerator=device,
            devices=1,
            precision=PRECISIONS[dtype],
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **settings,
        )
