import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from locvqa_core.batch.journal import Journal
from locvqa_core.batch.workers import default_worker_count, run_locally
from tests.batch.studies import MEAN, VOLUME, batch, locvqa, table, write_study

SERIES_COUNT = 40


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """A folder, and the table of an undisturbed run on it."""
    root = tmp_path_factory.mktemp("cohort")
    for number in range(1, SERIES_COUNT + 1):
        write_study(root / "pacs" / str(number), f"1.{number}", hu=number)
    assert batch(root / "pacs", root / "out", "-q", VOLUME, MEAN).status == 0
    assert len(table(root / "out")) == 2 * SERIES_COUNT
    return root / "pacs", (root / "out" / "answers.csv").read_bytes()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def finished_job_count(out):
    with (
        suppress(sqlite3.OperationalError),
        closing(
            sqlite3.connect(f"{(out / '.locvqa-batch' / 'journal.sqlite').as_uri()}?mode=ro", uri=True)
        ) as db,
    ):
        return db.execute("SELECT count(*) FROM jobs").fetchone()[0]
    return 0


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_killed_run_resumes_with_no_row_lost_or_doubled_and_leaves_no_worker(cohort, tmp_path):
    pacs, expected = cohort
    args = ["batch", str(pacs), "--out", str(tmp_path), "--workers", "2", "-q", VOLUME, MEAN]
    with subprocess.Popen(
        [sys.executable, "-c", "from locvqa_core.cli.main import main; main()", *args]
    ) as run:
        try:
            wait_until(lambda: finished_job_count(tmp_path) >= 2)
            main = psutil.Process(run.pid)
            main.suspend()
            workers = main.children()
            sockets = [connection for each in [main, *workers] for connection in each.net_connections()]
        finally:  # or Popen would wait forever for the suspended process
            run.kill()
    assert len(workers) >= 2 and sockets == []
    wait_until(lambda: all(map(has_ended, workers)))
    assert not (tmp_path / "answers.csv").exists()
    resumed = locvqa(*args)
    assert resumed.status == 0 and "unchanged since the last run: 0." not in resumed.out
    assert (tmp_path / "answers.csv").read_bytes() == expected


def test_a_cluster_that_loses_a_worker_gives_the_local_table(cohort, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    pacs, expected = cohort
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path / "dask"),
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        for nanny in cluster.workers.values():
            nanny.auto_restart = False
        pids, killed, record = client.run(os.getpid), [], Journal.record

        def record_and_kill_midway(journal, *result):
            record(journal, *result)
            busy = [address for address, tasks in client.processing().items() if tasks]
            if busy and not killed and finished_job_count(tmp_path) >= 10:
                killed.append(psutil.Process(pids[busy[0]]))
                killed[0].kill()

        monkeypatch.setattr(Journal, "record", record_and_kill_midway)
        outcome = locvqa(
            "batch", pacs, "--out", tmp_path, "--scheduler", cluster.scheduler_address, "-q", VOLUME, MEAN
        )
        assert killed and has_ended(killed[0])
    assert outcome.status == 0 and (tmp_path / "answers.csv").read_bytes() == expected


def test_a_job_that_kills_its_worker_costs_no_other_job():
    jobs = ["1", "__import__('os')._exit(1)", "2", "3"]
    assert dict(run_locally(eval, jobs, 2)) == {"1": 1, jobs[1]: None, "2": 2, "3": 3}


def test_few_jobs_or_little_memory_mean_one_worker(monkeypatch):
    monkeypatch.setattr("locvqa_core.batch.workers.usable_cores", lambda: 64)
    memory = psutil.virtual_memory()
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory._replace(available=2**40))
    assert (default_worker_count(3), default_worker_count(1000)) == (1, 4)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory._replace(available=2**30))
    assert default_worker_count(1000) == 1
