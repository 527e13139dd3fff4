"""Running one function over many jobs: here, in local processes, or on a Dask cluster.

Each runner yields (job, result) as jobs finish. The result is None if the job keeps killing its worker.
"""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import psutil

from locvqa_core.errors import InputError
from locvqa_core.models.device import usable_cores

if TYPE_CHECKING:
    from distributed import Client

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORKER_BYTES = 2 * 2**30  # torch, the model and one large scan
_MAX_DEFAULT_WORKERS = 4  # each also holds a copy of the model on the GPU, if there is one
_JOBS_TO_REPAY_A_WORKER = 4


def default_worker_count(job_count: int) -> int:
    by_memory = psutil.virtual_memory().available // _WORKER_BYTES
    return max(1, min(usable_cores(), by_memory, job_count // _JOBS_TO_REPAY_A_WORKER, _MAX_DEFAULT_WORKERS))


def run_locally(
    work: Callable[[Job], Result], jobs: Sequence[Job], worker_count: int
) -> Generator[tuple[Job, Result | None], None, None]:
    """Workers talk through pipes, so nothing listens on any port. With 0 workers, this process works."""
    if worker_count == 0:
        yield from ((job, work(job)) for job in jobs)
        return
    waiting = deque(jobs)
    while waiting:
        suspects: list[Job] = []
        yield from _run_until_a_crash(work, waiting, min(worker_count, len(waiting)), suspects)
        # A crash takes down the whole pool. Only a job that also crashes on its own is to blame.
        for job in suspects:
            guilty: list[Job] = []
            yield from _run_until_a_crash(work, deque([job]), 1, guilty)
            if guilty:
                yield job, None


def _run_until_a_crash(
    work: Callable[[Job], Result], waiting: deque[Job], worker_count: int, unfinished: list[Job]
) -> Iterator[tuple[Job, Result]]:
    context = multiprocessing.get_context("spawn")
    threads = max(1, usable_cores() // worker_count)
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(worker_count, context, _prepare_worker, (threads,))
    running: dict[Future[Result], Job] = {}
    try:
        while waiting or running:
            while waiting and len(running) < worker_count:
                future = pool.submit(work, waiting[0])
                running[future] = waiting.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                result = future.result()
                yield running.pop(future), result
    except BrokenProcessPool:
        unfinished += running.values()
    finally:
        if running:  # after Ctrl-C, do not wait for the scans in hand
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
        pool.shutdown(cancel_futures=True)


def _prepare_worker(threads: int) -> None:
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def run_on_cluster(
    work: Callable[[Job], Result], jobs: Sequence[Job], scheduler: str
) -> Generator[tuple[Job, Result | None], None, None]:
    """The scheduler hands a dead worker's jobs to another."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Run `pip install ".[cluster]"` in the checkout.') from None
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler} ({error}). Check the address.") from None
    # Dask would log its attempts to reconnect as tracebacks, above our own message.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    with client:
        try:
            yield from _feed(client, work, iter(jobs))
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The Dask cluster failed ({type(error).__name__}). Check that it is up and that its "
                "workers have this version of locvqa, then run the same command to resume."
            ) from error


def _feed(
    client: "Client", work: Callable[[Job], Result], waiting: Iterator[Job]
) -> Iterator[tuple[Job, Result | None]]:
    from distributed import KilledWorker, as_completed

    running: dict[object, Job] = {}
    finished = as_completed(loop=client.loop)
    while True:
        # Few enough that results never pile up on the cluster, which may grow as we go.
        room = 2 * max(1, sum(client.nthreads().values())) - len(running)
        for job in islice(waiting, max(0, room)):
            future = client.submit(work, job, pure=False)
            running[future] = job
            finished.add(future)
        if not running:
            return
        future = next(finished)
        try:
            result = future.result()
        except KilledWorker:
            result = None
        yield running.pop(future), result
