"""Child processes as torchrun would start them on several machines, with no agent to stop the survivors."""

import multiprocessing
import os
import socket
import sys
from pathlib import Path

import pytest
import torch

from locvqa_core.cli.main import run_alone
from locvqa_core.cli.train import train

HANG_SECONDS = 300


def start_all(folder, *calls):
    """Runs each (function, *arguments) as one rank. Gives each one's exit status and output."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        pytest.skip("importing the libraries anew for each process would take minutes")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["locvqa_core.training.glimpse_job", "locvqa_core.training.run"])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    logs = [folder / f"{rank}.log" for rank in range(len(calls))]
    children = [
        context.Process(target=_as_rank, args=(rank, len(calls), port, logs[rank], *call))
        for rank, call in enumerate(calls)
    ]
    for child in children:
        child.start()
    for child in children:
        child.join(HANG_SECONDS)
    for child in children:
        child.kill()
    return [(child.exitcode, log.read_text()) for child, log in zip(children, logs, strict=True)]


def command(*words):
    sys.argv = ["train.py", *map(str, words)]
    run_alone(train)


def _as_rank(rank, count, port, log, function, *arguments):
    os.environ.update(
        TORCHELASTIC_RUN_ID="test",
        MASTER_ADDR="127.0.0.1",
        MASTER_PORT=str(port),
        GLOO_SOCKET_IFNAME=socket.if_indextoname(1),  # the loopback
        RANK=str(rank),
        GROUP_RANK=str(rank),
        WORLD_SIZE=str(count),
        LOCAL_RANK="0",
        LOCAL_WORLD_SIZE="1",
    )
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    with Path(log).open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    function(*arguments)
