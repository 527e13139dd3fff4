"""Stopwatches and tables for the answering benchmarks."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import psutil

LOCVQA = (sys.executable, "-c", "from locvqa_core.cli.main import main; main()")
Work = Callable[[], object]
Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def in_turns(works: Sequence[Work], repeats: int, rest_seconds: float = 0.0) -> list[float]:
    """Each one's median seconds. They take turns, so that a busy moment slows all.

    Args:
        rest_seconds: Before each, for the spinning threads of the last to fall asleep.
    """

    def seconds(work: Work) -> float:
        time.sleep(rest_seconds)
        return timed(work)[0]

    turns = [[seconds(work) for work in works] for _ in range(repeats)]
    return [statistics.median(each) for each in zip(*turns, strict=True)]


def command(*words: object) -> Callable[[], bytes]:
    return lambda: subprocess.run([*map(str, words)], check=True, stdout=subprocess.PIPE).stdout


def peak_bytes(*words: object) -> int:
    """Of a command, sampled every 10 ms."""
    peak = 0
    with psutil.Popen([*map(str, words)], stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, run.memory_info().rss)
            time.sleep(0.01)
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, run.args)
    return peak


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
