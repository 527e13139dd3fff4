"""The processes that torchrun starts.

The first does all that a lone process would, and alone reads the data, keeps the time and writes. The others
wait for the work that it hands them, so that there is nothing for them to disagree on.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, TypeVar, cast

import torch
from torch import distributed

from locvqa_core.errors import InputError
from locvqa_core.models.device import choose_device

Result = TypeVar("Result")
STEP_TIMEOUT = timedelta(minutes=10)
WAITING_TIMEOUT = timedelta(days=20)  # for caching and calibrating; a process that dies is noticed at once


@dataclass(frozen=True)
class Processes:
    """As one of them sees them. By default there is only one.

    Attributes:
        device: This process's own.
        gradients: The group that averages them, or None for a lone process.
    """

    device: str = "auto"
    rank: int = 0
    count: int = 1
    on_each_machine: int = 1
    gradients: distributed.ProcessGroup | None = None
    waiting: distributed.ProcessGroup | None = None

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def together(self, work: Callable[["Processes"], Result]) -> Result:
        """Called by the first: runs `work` here, and a pickled copy of it in each of the others."""
        self._from_first(work)
        return work(self)

    def follow(self) -> None:
        """All that the others do. They stay to the end, as torchrun's machines wait only briefly there."""
        while (work := self._from_first(None)) is not None:
            work(self)

    def agree(self, value: float) -> float:
        """The first one's value. It travels between CPUs, so that no GPU has to finish its step for it."""
        if self.count == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64)
        distributed.broadcast(shared, src=0)
        return shared.item()

    def require(self, problem: str | None) -> None:
        """Called by all. If any has a problem, all raise InputError."""
        for rank, each in enumerate(self._from_all(problem)):
            if each:
                raise InputError(f"Process {rank}: {each}" if self.count > 1 else each)

    def _from_all(self, value: object) -> list[Any]:
        values = [value] * self.count
        if self.count > 1:
            distributed.all_gather_object(values, value)
        return values

    def _from_first(self, value: object) -> Any:
        values = [value]
        if self.count > 1:
            distributed.broadcast_object_list(values, src=0, group=self.waiting)
        return values[0]


@contextmanager
def joined(device: str) -> Iterator[Processes]:
    """Meet the others, if torchrun started any. One that fails must exit, which tells the rest."""
    if (count := _count()) == 1:
        yield Processes(device)
        return
    distributed.init_process_group("gloo", timeout=STEP_TIMEOUT)
    try:
        met = Processes(device, distributed.get_rank(), count, int(os.environ["LOCAL_WORLD_SIZE"]))
        processes = _with_own_device(met)
        yield processes
        if processes.is_first:
            processes._from_first(None)
    except RuntimeError as error:
        if "gloo" not in str(error):  # a lost connection has no type of its own
            raise
        raise InputError("Another process has stopped. See its message, then run this again.") from error
    distributed.destroy_process_group()


def require_alone(work: str) -> None:
    if _count() > 1:
        raise InputError(f"{work} runs in one process only. Start it with python, not with torchrun.")


def _count() -> int:
    return int(os.environ["WORLD_SIZE"]) if distributed.is_torchelastic_launched() else 1


def _with_own_device(met: Processes) -> Processes:
    device, problem = "", None
    try:
        device = _own_device(met.device, met.on_each_machine)
    except InputError as error:
        problem = str(error)
    met.require(problem)
    if len(set(met._from_all((device == "cpu", met.on_each_machine)))) > 1:
        raise InputError(
            "The machines differ in their number of processes, or only some have a working GPU. "
            "Give each the same --nproc-per-node and --device."
        )
    if device != "cpu":
        torch.cuda.set_device(device)
    gradients = _new_group("gloo" if device == "cpu" else "nccl", STEP_TIMEOUT)
    return replace(met, device=device, gradients=gradients, waiting=_new_group("gloo", WAITING_TIMEOUT))


def _new_group(backend: str, timeout: timedelta) -> distributed.ProcessGroup:
    return cast(distributed.ProcessGroup, distributed.new_group(backend=backend, timeout=timeout))


def _own_device(wanted: str, on_this_machine: int) -> str:
    if wanted == "cpu" or (wanted == "auto" and not torch.cuda.is_available()):
        return "cpu"
    if ":" in wanted:
        if on_this_machine > 1:
            raise InputError(
                f"Several processes cannot share {wanted}. Choose their GPUs with CUDA_VISIBLE_DEVICES."
            )
        return choose_device(wanted).name
    if 0 < (gpus := torch.cuda.device_count()) < on_this_machine:
        raise InputError(f"Each process needs its own GPU, and there are {gpus}. Lower --nproc-per-node.")
    return choose_device(f"cuda:{os.environ['LOCAL_RANK']}").name
